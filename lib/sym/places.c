#include "sym/places.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/text.h"
#include "elf/demangle.h"

void places_init(struct places *places, bool no_demangle)
{
	*places = (struct places){.no_demangle = no_demangle};
	(void)places_dso(places, &(struct dso){.path = "[unknown]", .short_name = "[unknown]"});
}

void places_free(struct places *places)
{
	vector_for_each(dso, &places->dsos) {
		for (size_t i = 0; (*dso)->places && i < LOOKUP_VARIANTS; i++)
			map_free(&(*dso)->places[i]);
	}
	vector_free(&places->dsos);
	vector_free(&places->by_id);
	intern_free(&places->dso_keys);
	vector_free(&places->by_key);
	map_free(&places->jit_dsos);
	intern_free(&places->text);
	map_free(&places->demangled);
	map_free(&places->aliases);
	arena_free(&places->storage);
	buffer_free(&places->scratch);
}

const char *places_keep(struct places *places, const char *text)
{
	uint32_t number = intern_add(&places->text, name_span(text));

	return intern_text(&places->text, number);
}

static struct dso_state *add_dso(struct places *places, struct dso dso)
{
	struct dso_state *state = arena_new(&places->storage, struct dso_state);

	state->dso = dso;
	state->dso.id = (uint32_t)places->dsos.count;
	state->unknown = arena_new(&places->storage, struct place);
	*state->unknown = (struct place){.id = (uint32_t)places->by_id.count, .dso = &state->dso};
	vector_push(&places->by_id, state->unknown);
	vector_push(&places->dsos, state);
	return state;
}

struct dso_state *places_dso(struct places *places, const struct dso *wanted)
{
	struct buffer *key = &places->scratch;

	key->size = 0;
	buffer_put(key, &wanted->build_id, sizeof(wanted->build_id));
	buffer_put_byte(key, wanted->in_kernel);
	buffer_put_string(key, wanted->path);

	uint32_t number = intern_add(&places->dso_keys, buffer_span(key));

	if (number == places->by_key.count) {
		struct dso dso = *wanted;

		dso.path = places_keep(places, wanted->path);
		dso.short_name = places_keep(places, wanted->short_name);
		vector_push(&places->by_key, add_dso(places, dso));
	}
	return places->by_key.items[number];
}

struct dso_state *places_jit_dso(struct places *places, int32_t pid)
{
	struct dso_state *state = map_get(&places->jit_dsos, (uint32_t)pid);
	char path[32], short_name[32];

	if (state)
		return state;
	(void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	(void)snprintf(short_name, sizeof(short_name), "[JIT] tid %d", pid);
	state = add_dso(places,
			(struct dso){.path = arena_copy(&places->storage, span_of_string(path)),
				     .short_name = arena_copy(&places->storage,
							      span_of_string(short_name))});
	state->is_jit = true;
	state->jit_pid = pid;
	map_put(&places->jit_dsos, (uint32_t)pid, state);
	return state;
}

static const char *demangled(struct places *places, const char *name)
{
	const char *text = map_get(&places->demangled, (uintptr_t)name);

	if (!text) {
		bool is_cut = strnlen(name, LONGEST_NAME) == LONGEST_NAME;

		text = places_keep(places, places->no_demangle || is_cut
						   ? name
						   : demangle(name, &places->scratch));
		map_put(&places->demangled, (uintptr_t)name, text);
	}
	return text;
}

static const char *joined_aliases(struct places *places, const struct aliases *aliases)
{
	if (!aliases->count)
		return NULL;

	uint64_t key =
		hash_bytes(span_of(aliases->names, aliases->count * sizeof(*aliases->names)));
	const char *joined = map_get(&places->aliases, key);
	struct buffer text = {0};

	if (joined)
		return joined;
	for (size_t i = 0; i < aliases->count; i++) {
		buffer_put_string(&text, demangled(places, aliases->names[i]));
		buffer_put_byte(&text, '\n');
	}
	joined = places_keep(places, buffer_string(&text));
	map_put(&places->aliases, key, joined);
	buffer_free(&text);
	return joined;
}

static const char *name_by_address(struct places *places, const struct dso *dso, uint64_t address)
{
	places->scratch.size = 0;
	buffer_put_string(&places->scratch, dso->short_name);
	buffer_put_string(&places->scratch, "+0x");
	text_hex(&places->scratch, address, 0);
	return places_keep(places, buffer_string(&places->scratch));
}

static bool same_source(struct source_line a, struct source_line b)
{
	return a.line == b.line && a.start_line == b.start_line &&
	       (a.file == b.file || (a.file && b.file && strcmp(a.file, b.file) == 0));
}

static bool same_place(const struct place *a, const struct place *b)
{
	if (a->symbol != b->symbol || a->aliases != b->aliases ||
	    a->symbol_offset != b->symbol_offset || a->symbol_start != b->symbol_start ||
	    a->symbol_size != b->symbol_size || a->inline_count != b->inline_count ||
	    !same_source(a->source, b->source))
		return false;
	for (uint32_t i = 0; i < a->inline_count; i++) {
		if (a->inlines[i].function != b->inlines[i].function ||
		    !same_source(a->inlines[i].source, b->inlines[i].source))
			return false;
	}
	return true;
}

static void add_inlines_and_lines(struct places *places, struct place *place,
				  const struct lookup_result *result, unsigned flags)
{
	/* With inline frames left out, the line is that of the instruction itself. */
	if (flags & LOOKUP_LINES)
		place->source = result->inline_count && !(flags & LOOKUP_INLINES)
					? result->inlines->source
					: result->source;
	if (!(flags & LOOKUP_INLINES) || !result->inline_count)
		return;

	struct inline_frame *frames = places->frames;

	for (uint32_t i = 0; i < result->inline_count; i++) {
		frames[i] = (struct inline_frame){
			.function = demangled(places, result->inlines[i].function)};
		if (flags & LOOKUP_LINES)
			frames[i].source = result->inlines[i].source;
	}
	place->inlines = frames;
	place->inline_count = result->inline_count;
}

const struct place *places_make(struct places *places, struct dso_state *dso,
				const struct lookup_result *result, uint64_t address,
				unsigned variant)
{
	unsigned flags = variant >> 1;
	struct place place = {.dso = &dso->dso};
	uint64_t key = address;

	place.is_unnamed = !result->symbol && result->fde_start && (flags & LOOKUP_SPLIT_UNKNOWN);
	if (result->symbol || place.is_unnamed) {
		place.symbol = place.is_unnamed
				       ? name_by_address(places, &dso->dso, result->fde_start)
				       : demangled(places, result->symbol);
		place.aliases = joined_aliases(places, &result->aliases);
		place.symbol_size = result->size;
		place.symbol_binding = result->binding;
		place.is_whole_function = flags & LOOKUP_FUNCTIONS;
	}
	add_inlines_and_lines(places, &place, result, flags);
	if (place.is_whole_function) {
		key = place.symbol_start = address - result->offset;
		/* Equal names have one pointer. */
		for (uint32_t i = 0; i < place.inline_count; i++)
			key = (key + (uintptr_t)place.inlines[i].function) * 0x9e3779b97f4a7c15ULL;
	} else if (place.symbol) {
		place.symbol_offset = result->offset;
	}
	if (same_place(&place, dso->unknown))
		return dso->unknown;
	if (!dso->places)
		dso->places =
			memset(arena_alloc(&places->storage, sizeof(struct map[LOOKUP_VARIANTS])),
			       0, sizeof(struct map[LOOKUP_VARIANTS]));

	const struct place *known = map_get(&dso->places[variant], key);

	if (known && same_place(&place, known))
		return known;
	place.id = (uint32_t)places->by_id.count;
	if (place.inline_count)
		place.inlines = arena_copy(
			&places->storage,
			span_of(place.inlines, place.inline_count * sizeof(*place.inlines)));
	known = memcpy(arena_alloc(&places->storage, sizeof(place)), &place, sizeof(place));
	map_put(&dso->places[variant], key, known);
	vector_push(&places->by_id, known);
	return known;
}

void place_caches_free(struct place_caches *caches)
{
	for (size_t i = 0; i < LOOKUP_VARIANTS; i++) {
		struct place_cache *cache = caches->variants[i];

		if (!cache)
			continue;
		place_cache_free(cache);
		free(cache);
		caches->variants[i] = NULL;
	}
}

bool place_caches_remove(struct place_caches *caches, uint64_t address, bool is_return)
{
	bool found = false;

	for (unsigned flags = 0; flags < LOOKUP_VARIANTS / 2; flags++) {
		struct place_cache *cache = caches->variants[lookup_variant(flags, is_return)];

		if (cache && map_get_number(&cache->by_address, address)) {
			map_remove(&cache->by_address, address);
			found = true;
		}
	}
	return found;
}

void places_keep_reason(struct dso_state *dso, const struct lookup_result *result)
{
	if (!result->symbol && !dso->reason)
		dso->reason =
			result->reason ? result->reason : "the stream's embedded names lack them";
}

void places_merge_reasons(struct places *places, const struct places *later)
{
	for (size_t i = 1; i < later->dsos.count; i++) {
		const struct dso_state *theirs = later->dsos.items[i];
		struct dso_state *ours = theirs->is_jit ? places_jit_dso(places, theirs->jit_pid)
							: places_dso(places, &theirs->dso);

		if (!ours->reason && theirs->reason)
			ours->reason = places_keep(places, theirs->reason);
	}
}

static uint64_t reason_key(const struct dso_state *dso)
{
	return dso->reason ? hash_bytes(span_of_string(dso->reason)) : 0;
}

void places_report(const struct places *places)
{
	struct map processes = {0}; /* how many have each reason, by reason_key() */

	vector_for_each(dso, &places->dsos) {
		uint64_t reason = reason_key(*dso);

		if (reason && (*dso)->is_jit)
			map_put_number(&processes, reason, map_get_number(&processes, reason) + 1);
	}
	vector_for_each(dso, &places->dsos) {
		const char *path = (*dso)->dso.path, *reason = (*dso)->reason;
		uint64_t count =
			(*dso)->is_jit ? map_get_number(&processes, reason_key(*dso)) : !!reason;

		if (count == 1)
			diag_warn("%s: frames stay unknown: %s", path, reason);
		else if (count)
			diag_warn("%s and %" PRIu64 " more: frames stay unknown: %s", path,
				  count - 1, reason);
		if ((*dso)->is_jit)
			map_remove(&processes, reason_key(*dso));
	}
	map_free(&processes);
}
