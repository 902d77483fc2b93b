/*
 * Places in generated code. Such an address can change its name, so it is looked up every time,
 * and embedded again whenever the answer differs from the last one.
 */
#include "sym/view.h"

struct sighting {
	const struct place *place;
	uint64_t since; /* the time from which the notes say so */
	bool embedded;
};

struct generated {
	struct jit jit;
	struct dso_state *dso;
	struct map sightings[LOOKUP_VARIANTS]; /* of named addresses */
	bool has_reason;                       /* in the notes */
};

static struct generated *state_of(struct resolver *resolver, const struct process *process)
{
	struct generated *state = map_get(&resolver->generated, process->serial);

	if (!state) {
		state = memory_new(struct generated);
		map_put(&resolver->generated, process->serial, state);
	}
	return state;
}

static struct dso_state *module_of(struct resolver *resolver, int32_t pid)
{
	char *path = string_format("/tmp/perf-%d.map", pid);
	char *short_name = string_format("[JIT] tid %d", pid);
	struct dso_state *dso = places_dso(&resolver->places,
					   &(struct dso){.path = path, .short_name = short_name});

	free(path);
	free(short_name);
	return dso;
}

static void embed(struct resolver *resolver, struct generated *state, const struct note_key *key,
		  const struct names *names, struct sighting *sighting)
{
	if (!names->symbol && !state->has_reason) {
		notes_put_reason(resolver->embedding, key, names->reason);
		state->has_reason = true;
	}
	if (sighting && (!sighting->embedded || key->time < sighting->since)) {
		notes_put_names(resolver->embedding, key, names);
		sighting->embedded = true;
		sighting->since = key->time;
	}
}

const struct place *generated_place(struct resolver *resolver, const struct sample_context *site,
				    uint64_t ip, bool is_return)
{
	struct generated *state = state_of(resolver, site->process);
	struct note_key key = {NULL, site->process->pid, site->time, ip, is_return};
	struct map *sightings = &state->sightings[lookup_variant(site->lookup, is_return)];
	struct sighting *sighting = map_get(sightings, ip);
	struct names names = {0};

	resolver->now = max_u64(resolver->now, site->time);
	if (!state->dso)
		state->dso = module_of(resolver, key.pid);
	if (!resolver->embedded || notes_find(resolver->embedded, &key, &names) == NOT_EMBEDDED) {
		jit_find(&state->jit, &resolver->locator, site, ip, is_return, &names);
		if (names.symbol)
			names.symbol = places_keep(&resolver->places, names.symbol);
	}

	const struct place *place =
		places_make(&resolver->places, state->dso, &names, detail_of(site->lookup),
			    sighting ? sighting->place : NULL);

	if (!sighting && place != state->dso->nameless) {
		sighting = memory_new(struct sighting);
		map_put(sightings, ip, sighting);
	}
	if (sighting && sighting->place != place)
		*sighting = (struct sighting){.place = place};
	if (!names.symbol && !state->dso->reason)
		state->dso->reason = names.reason ? names.reason : NOT_AMONG_EMBEDDED;
	if (resolver->embedding)
		embed(resolver, state, &key, &names, sighting);
	return place;
}

void generated_saw_dump(struct resolver *resolver, const struct process *process, uint64_t time)
{
	struct jit *jit = &state_of(resolver, process)->jit;

	if (!jit->dump_mapped_at)
		jit->dump_mapped_at = time;
	jit->searched = false;
}

static void destroy(struct generated *state)
{
	jit_free(&state->jit);
	for (size_t i = 0; i < LOOKUP_VARIANTS; i++)
		map_free_with_values(&state->sightings[i]);
	free(state);
}

void generated_forget(struct resolver *resolver, uint64_t serial)
{
	struct generated *state = map_get(&resolver->generated, serial);

	if (state) {
		destroy(state);
		map_remove(&resolver->generated, serial);
	}
}

void generated_restart(struct resolver *resolver)
{
	map_for_each(slot, &resolver->generated) {
		struct generated *state = map_slot_pointer(slot);

		state->has_reason = false;
		for (size_t i = 0; i < ARRAY_SIZE(state->sightings); i++) {
			map_for_each(seen, &state->sightings[i])
				((struct sighting *)map_slot_pointer(seen))->embedded = false;
		}
	}
}

void generated_free(struct resolver *resolver)
{
	map_for_each(slot, &resolver->generated)
		destroy(map_slot_pointer(slot));
	map_free(&resolver->generated);
}
