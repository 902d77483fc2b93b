#include "tracepoint/program.h"

struct trace_catalog *trace_catalog_create(struct span tracing_data, kernel_namer *namer,
					   void *context)
{
	struct trace_catalog *catalog = memory_new(struct trace_catalog);
	struct span blob = span_of(arena_copy(&catalog->arena, tracing_data), tracing_data.size);

	catalog->namer = namer;
	catalog->namer_context = context;
	if (!tracing_parse(blob, &catalog->tracing)) {
		trace_catalog_destroy(catalog);
		return NULL;
	}
	if (catalog->tracing.long_size != 4)
		catalog->tracing.long_size = 8;
	vector_for_each(format, &catalog->tracing.formats) {
		if (format->name.size && !map_get(&catalog->formats, format->id))
			map_put(&catalog->formats, format->id, format);
	}
	return catalog;
}

void trace_catalog_destroy(struct trace_catalog *catalog)
{
	if (!catalog)
		return;
	map_for_each(slot, &catalog->tracepoints)
		map_free(&((struct event_format *)map_slot_pointer(slot))->fields_by_name);
	map_free(&catalog->tracepoints);
	map_free(&catalog->formats);
	map_free(&catalog->kernel_strings);
	fallback_destroy(catalog->fallback);
	tracing_free(&catalog->tracing);
	arena_free(&catalog->arena);
	free(catalog);
}

static struct event_format *load_format(struct trace_catalog *catalog,
					const struct tracing_format *source)
{
	struct event_format *format = arena_new(&catalog->arena, struct event_format);
	struct span print_format;

	format->catalog = catalog;
	format->id = source->id;
	format->tracepoint.system = arena_copy(&catalog->arena, source->system);
	format->tracepoint.name = arena_copy(&catalog->arena, source->name);
	format->tracepoint.swap = catalog->tracing.big_endian != HOST_IS_BIG_ENDIAN;
	if (!fields_parse(format, source->text, &print_format)) {
		map_free(&format->fields_by_name);
		return NULL;
	}
	compile_print_format(format, print_format);
	return format;
}

const struct tracepoint *trace_catalog_find(struct trace_catalog *catalog, uint64_t id)
{
	struct event_format *format = map_get(&catalog->tracepoints, id);

	if (unlikely(!format)) {
		const struct tracing_format *source = map_get(&catalog->formats, id);

		map_remove(&catalog->formats, id); /* so that a bad format is parsed only once */
		if (!source || !(format = load_format(catalog, source)))
			return NULL;
		map_put(&catalog->tracepoints, id, format);
	}
	return &format->tracepoint;
}

const struct trace_labels *tracepoint_labels(const struct tracepoint *tracepoint)
{
	return format_of(tracepoint)->labels;
}

/* Each line reads: 0xADDRESS : "TEXT" */
static void read_kernel_strings(struct trace_catalog *catalog)
{
	char *lines = memory_copy(catalog->tracing.printk_formats);

	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		const char *open = strchr(line, '"'), *close = strrchr(line, '"');

		if (open == close)
			continue;

		struct span *text = arena_new(&catalog->arena, struct span);

		if (close - open > 2 && memcmp(close - 2, "\\n", 2) == 0)
			close -= 2;
		*text = literal_create(catalog, span_of(open + 1, (size_t)(close - open - 1)));
		map_put(&catalog->kernel_strings, strtoull(line, NULL, 16), text);
	}
	free(lines);
	catalog->kernel_strings_read = true;
}

const struct span *trace_catalog_kernel_string(struct trace_catalog *catalog, uint64_t address)
{
	if (!catalog->kernel_strings_read)
		read_kernel_strings(catalog);
	return map_get(&catalog->kernel_strings, address);
}
