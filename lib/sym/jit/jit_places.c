#include "sym/jit/jit_places.h"

#include "sym/jit/jit.h"
#include "sym/jit/v8_builtins.h"

/* An address whose name is being embedded. */
struct jit_address {
	const char *symbol; /* as last embedded, with the next two */
	uint64_t start, size;
	uint64_t since;         /* the time from which that applies */
	uint64_t unknown_until; /* 0 once something is embedded; until then, its last sample */
	uint32_t generation;    /* of its mapping */
};

struct jit_image {
	struct jit jit;
	struct v8_builtins builtins;
	struct dso_state *dso;
	struct map addresses[2]; /* indexed by is_return */
	bool has_embedded_reason, lacked_map;
};

static struct jit_image *state_of(struct machine_view *view, const struct image *image)
{
	struct jit_image *state = map_get(&view->jit_images, image->serial);

	if (!state) {
		state = memory_new(struct jit_image);
		state->jit = (struct jit){
			.image = image, .locator = &view->locator, .lookahead = &view->lookahead};
		map_put(&view->jit_images, image->serial, state);
	}
	return state;
}

/* An ancestor's code counts as it was at the fork, and only in memory that was inherited. */
static const struct jit_function *find_in_files(struct machine_view *view,
						const struct image *image, uint32_t generation,
						uint64_t address, uint64_t time,
						const char **reason)
{
	const struct jit_function *function =
		jit_find(&state_of(view, image)->jit, address, time, reason);
	const char *ignored;

	for (; !function && image->parent && generation < image->generation; image = image->parent)
		function = jit_find(&state_of(view, image->parent)->jit, address, image->started,
				    &ignored);
	return function;
}

const struct jit_function *jit_places_function(struct machine_view *view,
					       const struct process *process,
					       const struct mapping *mapping, uint64_t address)
{
	const char *ignored;

	return find_in_files(view, process->image, mapping->generation, address,
			     view->machine->time, &ignored);
}

void jit_places_read_code(struct machine_view *view, const struct process *process,
			  const struct mapping *mapping, uint64_t address, size_t size,
			  struct buffer *out)
{
	const struct jit_function *function = jit_places_function(view, process, mapping, address);

	if (!function || !function->code_offset)
		return;

	uint64_t skipped = address - function->start;

	/* The function may be from an ancestor's file. */
	for (const struct image *image = process->image; image; image = image->parent) {
		const struct jit_file *dump = &state_of(view, image)->jit.dump;

		if (&dump->code == function->owner)
			jit_file_read_at(dump, function->code_offset + skipped,
					 min_u64(size, function->size - skipped), out);
	}
}

static struct lookup_result result_of(struct machine_view *view,
				      const struct jit_function *function, uint64_t ip)
{
	return (struct lookup_result){.symbol = places_keep(view->places, function->name),
				      .offset = ip - function->start,
				      .size = function->size,
				      .binding = STB_GLOBAL};
}

static void add_note(void *context, const struct record *record)
{
	struct machine_view *view = context;
	struct span contents;

	if (record->type == RECORD_EVENT_UPDATE && record_note(record, NOTE_SYMBOLS, &contents))
		view_add_note(view, contents);
}

static void find_in_stream(struct machine_view *view, const struct lookup_key *key,
			   struct lookup_result *result)
{
	if (!view->embedded || embed_find(view->embedded, key, result) != OWNER_EMBEDDED ||
	    view->tried_reading_ahead)
		return;
	view->tried_reading_ahead = true;
	view->has_all_notes =
		lookahead_read(&view->lookahead, view->locator.host.header, add_note, view);
	(void)embed_find(view->embedded, key, result);
}

/* The name goes back to the address's first sample, if it was the same then as at the last. */
static void embed_late(struct machine_view *view, struct jit_image *state, struct lookup_key key,
		       struct jit_address *known)
{
	uint64_t address = key.address - key.is_return;
	const char *ignored;
	const struct image *image = state->jit.image;
	const struct jit_function *function =
		find_in_files(view, image, known->generation, address, known->since, &ignored);

	if (!function)
		return;

	struct lookup_result result = result_of(view, function, key.address);
	uint64_t start = function->start;

	function = find_in_files(view, image, known->generation, address, known->unknown_until,
				 &ignored);
	if (!function || function->start != start ||
	    places_keep(view->places, function->name) != result.symbol)
		return;
	key.time = known->since;
	embed_put_names(view->embedding, &key, &result);
	*known = (struct jit_address){
		.symbol = result.symbol, .start = start, .size = result.size, .since = key.time};
}

static void embed(struct machine_view *view, struct jit_image *state, const struct lookup_key *key,
		  const struct mapping *mapping, const struct lookup_result *result)
{
	struct jit_address *known = map_get(&state->addresses[key->is_return], key->address);
	uint64_t start = result->symbol ? key->address - result->offset : 0;

	if (!result->symbol && !state->has_embedded_reason) {
		embed_put_reason(view->embedding, key, result->reason);
		state->has_embedded_reason = true;
	}
	if (!known) {
		known = memory_new(struct jit_address);
		known->since = key->time;
		known->generation = mapping->generation;
		map_put(&state->addresses[key->is_return], key->address, known);
	}
	if (!result->symbol && !known->size) {
		known->unknown_until = max_u64(key->time, 1);
		return;
	}
	if (known->unknown_until)
		embed_late(view, state, *key, known);
	if (known->symbol != result->symbol || known->start != start || key->time < known->since ||
	    (result->symbol && known->size != result->size)) {
		embed_put_names(view->embedding, key, result);
		*known = (struct jit_address){.symbol = result->symbol,
					      .start = start,
					      .size = max_u64(result->size, 1),
					      .since = key->time};
	}
}

const struct place *jit_places_find(struct machine_view *view, const struct sample_context *context,
				    const struct mapping *mapping, uint64_t ip, bool is_return,
				    bool if_named)
{
	const struct image *image = context->process->image;
	struct jit_image *state = state_of(view, image);
	struct lookup_key key = {.pid = image->pid,
				 .started = image->started,
				 .time = context->time,
				 .address = ip,
				 .is_return = is_return};
	struct lookup_result result = {0};

	find_in_stream(view, &key, &result);
	if (!result.symbol) {
		const char *reason;
		const struct jit_function *function = find_in_files(
			view, image, mapping->generation, ip - is_return, key.time, &reason);

		if (function)
			result = result_of(view, function, ip);
		else if (!result.reason || state->jit.map_refused)
			result.reason = reason;
	}
	if (!result.symbol)
		v8_builtins_find(&state->builtins, view, context->process, mapping, &key, &result);
	if (!result.symbol && if_named)
		return NULL;
	if (!state->dso)
		state->dso = places_jit_dso(view->places, key.pid);
	state->lacked_map |= !result.symbol && !state->jit.map.path;
	places_keep_reason(state->dso, &result);
	if (view->embedding)
		embed(view, state, &key, mapping, &result);
	return places_make(
		view->places, state->dso, &result, ip,
		lookup_variant(context->lookup & ~(unsigned)LOOKUP_FUNCTIONS, is_return));
}

static void embed_image_late(struct machine_view *view, struct jit_image *state)
{
	if (!view->embedding || !state->has_embedded_reason)
		return;

	int32_t pid = state->jit.image->pid;

	for (const struct image *image = state->jit.image; image; image = image->parent) {
		struct jit_image *source = map_get(&view->jit_images, image->serial);

		if (source)
			jit_refresh(&source->jit, source->jit.polled_at);
	}
	for (unsigned is_return = 0; is_return < 2; is_return++) {
		map_for_each(slot, &state->addresses[is_return]) {
			struct jit_address *known = map_slot_pointer(slot);

			if (known->unknown_until)
				embed_late(view, state,
					   (struct lookup_key){.pid = pid,
							       .address = slot->key,
							       .is_return = is_return},
					   known);
		}
	}
}

void jit_places_embed_late(struct machine_view *view)
{
	VECTOR(struct jit_image *) states = {0}; /* a look-up may add to the map */

	map_for_each(slot, &view->jit_images)
		vector_push(&states, map_slot_pointer(slot));
	vector_for_each(state, &states)
		embed_image_late(view, *state);
	vector_free(&states);
}

void jit_places_exit(struct machine_view *view, const struct image *image)
{
	struct jit_image *state = map_get(&view->jit_images, image->serial);

	if (!state)
		return;
	jit_check_exit(&state->jit);
	embed_image_late(view, state);
	if (!state->lacked_map)
		return;
	jit_refresh(&state->jit, state->jit.polled_at);
	if (state->jit.map.path)
		state->dso->reason =
			view->embedding ? NULL
					: "the map file was written after their samples were "
					  "read; record into a file and read that, or use pprofile";
}

static void forget_addresses(struct jit_image *state)
{
	state->has_embedded_reason = false;
	for (size_t i = 0; i < ARRAY_SIZE(state->addresses); i++)
		map_free_with_values(&state->addresses[i]);
}

static void destroy(struct jit_image *state)
{
	jit_close(&state->jit);
	forget_addresses(state);
	free(state);
}

void jit_places_forget(struct machine_view *view, const struct image *image)
{
	struct jit_image *state = map_get(&view->jit_images, image->serial);

	if (state) {
		embed_image_late(view, state);
		destroy(state);
		map_remove(&view->jit_images, image->serial);
	}
}

void jit_places_embed_again(struct machine_view *view)
{
	map_for_each(slot, &view->jit_images)
		forget_addresses(map_slot_pointer(slot));
}

void jit_places_free(struct machine_view *view)
{
	map_for_each(slot, &view->jit_images)
		destroy(map_slot_pointer(slot));
	map_free(&view->jit_images);
	lookahead_end_stream(&view->lookahead);
	view->tried_reading_ahead = view->has_all_notes = false;
}
