#include "sym/jit/jit_places.h"

#include "sym/jit/jit.h"

/* The last answer for an address that has a name. */
struct jit_address {
	const struct place *place;
	bool embedded;
	uint64_t embedded_from; /* the time from which the embedded name applies */
};

struct jit_process {
	struct jit jit;
	struct dso_state *dso;
	struct map addresses[LOOKUP_VARIANTS];
	bool has_embedded_reason;
};

static struct jit_process *state_of(struct machine_view *view, const struct process *process)
{
	struct jit_process *state = map_get(&view->jit_processes, process->image->serial);

	if (!state) {
		state = memory_new(struct jit_process);
		map_put(&view->jit_processes, process->image->serial, state);
	}
	return state;
}

static struct dso_state *dso_of(struct machine_view *view, int32_t pid)
{
	char *path = string_format("/tmp/perf-%d.map", pid);
	char *short_name = string_format("[JIT] tid %d", pid);
	struct dso_state *dso =
		places_dso(view->places, &(struct dso){.path = path, .short_name = short_name});

	free(path);
	free(short_name);
	return dso;
}

static void embed(struct machine_view *view, struct jit_process *state,
		  const struct lookup_key *key, const struct lookup_result *result,
		  struct jit_address *last)
{
	if (!result->symbol && !state->has_embedded_reason) {
		embed_put_reason(view->embedding, key, result->reason);
		state->has_embedded_reason = true;
	}
	if (last && (!last->embedded || key->time < last->embedded_from)) {
		embed_put_names(view->embedding, key, result);
		last->embedded = true;
		last->embedded_from = key->time;
	}
}

const struct place *jit_places_find(struct machine_view *view, const struct sample_context *context,
				    uint64_t ip, bool is_return)
{
	struct jit_process *state = state_of(view, context->process);
	struct lookup_key key = {NULL, context->process->pid, context->time, ip, is_return};
	unsigned variant = lookup_variant(context->lookup & ~(unsigned)LOOKUP_FUNCTIONS, is_return);
	struct map *addresses = &state->addresses[variant];
	struct jit_address *last = map_get(addresses, ip);
	struct lookup_result result = {0};

	view->latest_time = max_u64(view->latest_time, context->time);
	if (!state->dso)
		state->dso = dso_of(view, key.pid);
	if (!view->embedded || embed_find(view->embedded, &key, &result) == NOT_EMBEDDED) {
		jit_find(&state->jit, &view->locator, context, ip, is_return, &result);
		if (result.symbol)
			result.symbol = places_keep(view->places, result.symbol);
	}

	const struct place *place = places_make(view->places, state->dso, &result, ip, variant);

	if (!last && place != state->dso->unknown) {
		last = memory_new(struct jit_address);
		map_put(addresses, ip, last);
	}
	if (last && last->place != place)
		*last = (struct jit_address){.place = place};
	places_keep_reason(state->dso, &result);
	if (view->embedding)
		embed(view, state, &key, &result, last);
	return place;
}

void jit_places_add_dump(struct machine_view *view, const struct process *process, uint64_t time)
{
	struct jit *jit = &state_of(view, process)->jit;

	if (!jit->dump_mapped_at)
		jit->dump_mapped_at = time;
	jit->searched = false;
}

static void destroy(struct jit_process *state)
{
	jit_close(&state->jit);
	for (size_t i = 0; i < LOOKUP_VARIANTS; i++)
		map_free_with_values(&state->addresses[i]);
	free(state);
}

void jit_places_forget(struct machine_view *view, const struct image *image)
{
	struct jit_process *state = map_get(&view->jit_processes, image->serial);

	if (state) {
		destroy(state);
		map_remove(&view->jit_processes, image->serial);
	}
}

void jit_places_embed_again(struct machine_view *view)
{
	map_for_each(slot, &view->jit_processes) {
		struct jit_process *state = map_slot_pointer(slot);

		state->has_embedded_reason = false;
		for (size_t i = 0; i < ARRAY_SIZE(state->addresses); i++) {
			map_for_each(entry, &state->addresses[i])
				((struct jit_address *)map_slot_pointer(entry))->embedded = false;
		}
	}
}

void jit_places_free(struct machine_view *view)
{
	map_for_each(slot, &view->jit_processes)
		destroy(map_slot_pointer(slot));
	map_free(&view->jit_processes);
}
