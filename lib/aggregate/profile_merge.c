#include "aggregate/profile_merge.h"

#define MERGEABLE_ORIGIN_FIELDS                                                                    \
	(ORIGIN_PID | ORIGIN_TID | ORIGIN_CPU | ORIGIN_HOST | ORIGIN_LABELS | ORIGIN_CGROUP)

/* The new numbers of one of the later profile's tables, by their old ones. */
typedef uint32_t *numbers;

struct merge {
	unsigned origin_fields;
	numbers strings, dsos, functions, locations, label_sets, origins;
	struct buffer key;
};

/* Changes the numbers in a key, which is `size` bytes long, to the new ones. */
typedef void renumber_function(const struct merge *merge, void *key, size_t size);

static void renumber(const uint32_t *table, uint32_t *number)
{
	*number = table[*number];
}

static void renumber_dso(const struct merge *merge, void *key, size_t size)
{
	struct profile_dso *dso = key;

	(void)size;
	renumber(merge->strings, &dso->path);
	renumber(merge->strings, &dso->name);
	renumber(merge->strings, &dso->build_id_text);
}

static void renumber_function_key(const struct merge *merge, void *key, size_t size)
{
	struct function *function = key;

	(void)size;
	renumber(merge->strings, &function->name);
	renumber(merge->dsos, &function->dso);
}

static void renumber_location(const struct merge *merge, void *key, size_t size)
{
	struct location *location = key;

	(void)size;
	renumber(merge->dsos, &location->dso);
	for (uint32_t i = 0; i < location->frame_count; i++) {
		renumber(merge->functions, &location->frames[i].function);
		renumber(merge->strings, &location->frames[i].file);
		renumber(merge->strings, &location->frames[i].file_name);
	}
}

static void renumber_label_set(const struct merge *merge, void *key, size_t size)
{
	struct profile_label *labels = key;

	for (size_t i = 0; i < size / sizeof(*labels); i++) {
		renumber(merge->strings, &labels[i].key);
		renumber(merge->strings, &labels[i].value);
	}
}

static void renumber_origin(const struct merge *merge, void *key, size_t size)
{
	struct sample_origin *origin = key;

	(void)size;
	renumber(merge->strings, &origin->comm);
	renumber(merge->strings, &origin->host);
	renumber(merge->strings, &origin->cgroup);
	if (merge->origin_fields & ORIGIN_LABELS)
		renumber(merge->label_sets, &origin->labels);
}

static void renumber_stack(const struct merge *merge, void *key, size_t size)
{
	struct profile_stack *stack = key;

	renumber(merge->origins, &stack->origin);
	for (size_t i = 0; i < (size - sizeof(*stack)) / sizeof(uint32_t); i++)
		renumber(merge->locations, &stack->locations[i]);
}

/* `renumber_key` is NULL for a table of text. The caller frees the result. */
static numbers merge_table(struct merge *merge, struct intern *table, const struct intern *later,
			   renumber_function *renumber_key)
{
	numbers result = memory_zeroed(later->keys.count, sizeof(*result));

	for (size_t i = 0; i < later->keys.count; i++) {
		const struct span *key = &later->keys.items[i];
		void *copy =
			memcpy(buffer_reserve(&merge->key, key->size + 1), key->data, key->size);

		if (renumber_key)
			renumber_key(merge, copy, key->size);
		result[i] = intern_add(table, span_of(copy, key->size));
	}
	return result;
}

static void merge_locations(struct merge *merge, struct locations *into,
			    const struct locations *later)
{
	merge->strings = merge_table(merge, &into->strings, &later->strings, NULL);
	merge->dsos = merge_table(merge, &into->dsos, &later->dsos, renumber_dso);
	merge->functions =
		merge_table(merge, &into->functions, &later->functions, renumber_function_key);
	merge->locations = merge_table(merge, &into->table, &later->table, renumber_location);
	merge->label_sets =
		merge_table(merge, &into->label_sets, &later->label_sets, renumber_label_set);
	for (size_t i = 0; i < later->aliased.count; i++) {
		if (intern_add(&into->aliases, later->aliases.keys.items[i]) == into->aliased.count)
			vector_push(&into->aliased, merge->strings[later->aliased.items[i]]);
	}
}

static void merge_event(struct merge *merge, struct profile_event *event,
			const struct profile_event *later)
{
	numbers stacks = merge_table(merge, &event->stacks, &later->stacks, renumber_stack);

	vector_extend(&event->weights, event->stacks.keys.count);
	for (size_t i = 0; i < later->stacks.keys.count; i++)
		weight_add(&event->weights.items[stacks[i]], later->weights.items[i]);
	free(stacks);
	weight_add(&event->sum, later->sum);
	event->cut_samples += later->cut_samples;
	event->loss.samples += later->loss.samples;
	event->loss.throttles += later->loss.throttles;
	event->loss.throttled_ns += later->loss.throttled_ns;
	event->has_call_chains |= later->has_call_chains;
	event->in_nanoseconds = later->in_nanoseconds;
	event->is_off_cpu = later->is_off_cpu;
	event->is_wall = later->is_wall;
	event->frequency = later->frequency ?: event->frequency;
}

bool profile_can_merge(const struct profile_options *options)
{
	return !(options->origin_fields & ~(unsigned)MERGEABLE_ORIGIN_FIELDS) &&
	       !options->locations.addresses && !options->payload_key_count;
}

void profile_merge(struct profile *profile, uint32_t earlier_streams, const struct profile *later)
{
	struct merge merge = {.origin_fields = profile->options.origin_fields};

	merge_locations(&merge, &profile->locations, &later->locations);
	merge.origins = merge_table(&merge, &profile->origins, &later->origins, renumber_origin);
	vector_for_each(event, &later->events) {
		uint64_t position = (*event)->position + ((uint64_t)earlier_streams << 32);

		merge_event(&merge, profile_event_named(&profile->events, (*event)->name, position),
			    *event);
	}
	if (later->span.last) {
		time_span_add(&profile->span, later->span.first);
		time_span_add(&profile->span, later->span.last);
	}
	profile->duration_ns += later->duration_ns;
	profile->incomplete_streams += later->incomplete_streams;
	vector_for_each(command, &later->commands.keys)
		(void)intern_add(&profile->commands, *command);
	vector_for_each(host, &later->hosts.keys)
		(void)intern_add(&profile->hosts, *host);

	free(merge.strings);
	free(merge.dsos);
	free(merge.functions);
	free(merge.locations);
	free(merge.label_sets);
	free(merge.origins);
	buffer_free(&merge.key);
}
