#include "aggregate/fold.h"

#define STRIDE 8

static int compare_names(const void *left, const void *right)
{
	const struct frame_name *a = left, *b = right;
	int order = a->name == b->name ? 0 : strcmp(a->name, b->name);

	if (!order)
		order = (int)a->kind - (int)b->kind;
	return order ? order : strcmp(a->dso, b->dso);
}

static struct frame_name name_of_function(const struct locations *locations, uint32_t number)
{
	const struct function *function = function_at(locations, number);
	const struct profile_dso *dso = dso_at(locations, function->dso);
	struct frame_name entry = {string_at(locations, function->name),
				   dso->name == STRING_UNKNOWN ? ""
							       : string_at(locations, dso->name),
				   .kind = dso->in_kernel ? FRAME_KERNEL : FRAME_USER};

	if (function->name == STRING_UNKNOWN || function->unnamed)
		entry.kind = FRAME_UNKNOWN;
	else if (function->inlined)
		entry.kind = FRAME_INLINED;
	else if (!strcmp(entry.name, RUNNABLE_FRAME_NAME))
		entry.kind = FRAME_RUNNABLE;
	else if (!strcmp(entry.name, BLOCKED_FRAME_NAME))
		entry.kind = FRAME_BLOCKED;
	return entry;
}

static struct frame_name name_of_owner(const struct profile *profile, size_t owner)
{
	size_t functions = profile->locations.functions.keys.count;

	if (owner < functions)
		return name_of_function(&profile->locations, (uint32_t)owner);
	if (owner == functions + profile->origins.keys.count)
		return (struct frame_name){CUT_FRAME_NAME, "", .kind = FRAME_CUT};

	const struct sample_origin *origin = origin_at(profile, (uint32_t)(owner - functions));

	return (struct frame_name){string_at(&profile->locations, origin->comm), "",
				   .kind = FRAME_THREAD};
}

/* A thread is often named after one of its functions, but must not be merged with it. */
static bool same_frame_name(const struct frame_name *a, const struct frame_name *b, bool by_name)
{
	if (strcmp(a->name, b->name) != 0)
		return false;
	if (by_name)
		return (a->kind == FRAME_THREAD) == (b->kind == FRAME_THREAD);
	return a->kind == b->kind && !strcmp(a->dso, b->dso);
}

void frame_names_build(struct frame_names *names, const struct profile *profile, bool by_name)
{
	size_t count = profile->locations.functions.keys.count + profile->origins.keys.count + 1;
	struct frame_name *all = memory_zeroed(count, sizeof(*all));

	*names = (struct frame_names){0};
	vector_extend(&names->of, count);
	for (size_t i = 0; i < count; i++) {
		all[i] = name_of_owner(profile, i);
		all[i].owner = (uint32_t)i;
	}
	qsort(all, count, sizeof(*all), compare_names);
	for (size_t i = 0; i < count; i++) {
		if (!i || !same_frame_name(&all[i], &all[i - 1], by_name))
			vector_push(&names->table, all[i]);
		else if (strcmp(all[i].dso, all[i - 1].dso) != 0)
			names->table.items[names->table.count - 1].dso = "";
		names->of.items[all[i].owner] = (uint32_t)names->table.count - 1;
	}
	free(all);
}

void frame_names_free(struct frame_names *names)
{
	vector_free(&names->table);
	vector_free(&names->of);
}

static void add_stacks(struct folded_stacks *stacks, const struct profile *profile,
		       const struct frame_names *names, const struct profile_event *event,
		       bool is_baseline)
{
	const uint32_t *origin_names = names->of.items + profile->locations.functions.keys.count;
	frame_list frames = {0};

	for (size_t number = 0; number < event->weights.count; number++) {
		const struct profile_stack *stack = stack_at(event, number);
		struct weight weight = event->weights.items[number];
		uint32_t depth = 0, *list;

		stack_frames(profile, event, number, &frames);
		list = arena_alloc(&stacks->storage, (frames.count + 2) * sizeof(*list));
		if (!stacks->without_threads)
			list[depth++] = origin_names[stack->origin];
		if (stack->cut)
			list[depth++] = names->of.items[names->of.count - 1];
		for (size_t i = frames.count; i--;)
			list[depth++] = names->of.items[frames.items[i]->function];
		if (is_baseline)
			vector_push(&stacks->list,
				    (struct folded_stack){list, depth, 0, 0, weight.period});
		else
			vector_push(&stacks->list,
				    (struct folded_stack){list, depth, weight.samples,
							  weight.period, 0});
	}
	vector_free(&frames);
}

uint32_t common_prefix_length(const struct folded_stack *a, const struct folded_stack *b)
{
	uint32_t shared = 0, depth = a->depth < b->depth ? a->depth : b->depth;

	/* With inline frames, neighbours in sorted order can share hundreds of frames. */
	while (shared + STRIDE <= depth &&
	       !memcmp(a->frames + shared, b->frames + shared, STRIDE * sizeof(*a->frames)))
		shared += STRIDE;
	while (shared < depth && a->frames[shared] == b->frames[shared])
		shared++;
	return shared;
}

/* 0 past its end, so that a stack comes before those that extend it. */
static inline uint64_t sort_key_at(const struct folded_stack *stack, uint32_t level)
{
	return level < stack->depth ? (uint64_t)stack->frames[level] + 1 : 0;
}

static inline void swap_stacks(struct folded_stack *a, struct folded_stack *b)
{
	const struct folded_stack moved = *a;

	*a = *b;
	*b = moved;
}

/* Stacks that agree in the frames before `level`. */
struct unsorted {
	struct folded_stack *first, *end;
	uint32_t level;
};

/* A multikey quicksort, as qsort() would compare the long common prefixes over and over. */
static void sort_stacks(struct folded_stack *items, size_t count)
{
	VECTOR(struct unsorted) parts = {0};
	uint64_t random = 1;

	if (count)
		vector_push(&parts, (struct unsorted){items, items + count, 0});
	while (parts.count) {
		const struct unsorted part = parts.items[--parts.count];
		struct folded_stack *below = part.first, *above = part.end;

		if (above - below < 2)
			continue;
		random = random * 6364136223846793005ULL + 1;

		uint64_t pivot =
			sort_key_at(below + (random >> 32) % (size_t)(above - below), part.level);

		for (struct folded_stack *at = below; at < above;) {
			uint64_t key = sort_key_at(at, part.level);

			if (key < pivot)
				swap_stacks(below++, at++);
			else if (key > pivot)
				swap_stacks(at, --above);
			else
				at++;
		}
		if (part.first < below)
			vector_push(&parts, (struct unsorted){part.first, below, part.level});
		if (above < part.end)
			vector_push(&parts, (struct unsorted){above, part.end, part.level});
		if (pivot)
			vector_push(&parts, (struct unsorted){below, above, part.level + 1});
	}
	vector_free(&parts);
}

void fold_stacks(struct folded_stacks *stacks, const struct profile *profile,
		 const struct frame_names *names, const struct profile_event *event,
		 const struct profile_event *baseline)
{
	size_t kept = 0;

	add_stacks(stacks, profile, names, event, false);
	if (baseline)
		add_stacks(stacks, profile, names, baseline, true);
	sort_stacks(stacks->list.items, stacks->list.count);
	vector_for_each(folded, &stacks->list) {
		struct folded_stack *last = &stacks->list.items[kept ? kept - 1 : 0];

		if (kept && last->depth == folded->depth &&
		    common_prefix_length(last, folded) == last->depth) {
			last->samples += folded->samples;
			last->period += folded->period;
			last->baseline_period += folded->baseline_period;
		} else {
			stacks->list.items[kept++] = *folded;
		}
	}
	stacks->list.count = kept;
}

void folded_stacks_free(struct folded_stacks *stacks)
{
	vector_free(&stacks->list);
	arena_free(&stacks->storage);
}
