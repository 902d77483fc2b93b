/* The rows of events, dsos, symbols and call paths, which last from one stream to the next. */
#include "script/export/private.h"

/* Returns true if the key is new. */
static bool find_id(struct intern *table, uint64_t first, uint64_t second, uint64_t third,
		    uint64_t *id)
{
	const uint64_t key[] = {first, second, third};
	size_t known = table->keys.count;

	*id = (uint64_t)intern_add(table, span_of(key, sizeof(key))) + 1;
	return *id > known;
}

uint64_t export_event(struct export *export)
{
	const char *name = export->script->event->name;
	uint64_t id;

	if (find_id(&export->events, (uintptr_t)name, export->script->step->record.event->index, 0,
		    &id))
		put_row(export, "evsel_table", column(id), text_column(name));
	return id;
}

static uint64_t export_dso(struct export *export, const struct frame *frame)
{
	const struct dso *dso = frame->place->dso;
	uint64_t id;

	if (find_id(&export->dsos, dso->id, 0, 0, &id)) {
		struct build_id build_id = script_build_id(export->script, frame);
		char text[BUILD_ID_TEXT_SIZE];
		const char *hex = build_id_text(&build_id, text);

		put_row(export, "dso_table", column(id), column(HOST_MACHINE_ID),
			text_column(dso->short_name), text_column(dso->path), text_column(hex));
	}
	return id;
}

struct address_ids export_address(struct export *export, const struct frame *frame,
				  const char *function)
{
	const struct place *place = frame->place;
	struct address_ids ids = {.ip = frame->ip, .is_named = function};

	if (!place->dso->id)
		return ids;
	ids.dso = export_dso(export, frame);
	ids.offset = function ? place->symbol_offset : 0;

	uint64_t start = frame->address - ids.offset;
	/* The text of an inlined function's name may lie at several addresses. */
	const char *name = function == place->symbol
				   ? function
				   : script_keep(export->script, span_of_string(function ?: ""));

	if (find_id(&export->symbols, ids.dso, start, (uintptr_t)name, &ids.symbol))
		put_row(export, "symbol_table", column(ids.symbol), column(ids.dso), column(start),
			column(start + place->symbol_size), column(place->symbol_binding),
			text_column(function ?: "unknown"));
	return ids;
}

static uint64_t call_path(struct export *export, uint64_t parent, uint64_t symbol, uint64_t ip)
{
	uint64_t id;

	if (find_id(&export->call_paths, parent, symbol, ip, &id))
		put_row(export, "call_path_table", column(id), column(parent), column(symbol),
			column(ip));
	return id;
}

uint64_t export_call_path(struct export *export, uint64_t *parent, struct address_ids address)
{
	if (!*parent)
		*parent = call_path(export, 0, 0, 0);
	return call_path(export, *parent, address.symbol, address.symbol ? 0 : address.ip);
}
