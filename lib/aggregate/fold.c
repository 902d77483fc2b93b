#include "aggregate/fold.h"

#define STRIDE 8

/* A label before equal ones are merged, and its place in `labels.of`. */
struct candidate {
	struct label label;
	size_t owner;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct label *a = &((const struct candidate *)left)->label;
	const struct label *b = &((const struct candidate *)right)->label;
	int order = a->name == b->name ? 0 : strcmp(a->name, b->name);

	if (!order)
		order = (int)a->kind - (int)b->kind;
	return order ? order : strcmp(a->dso, b->dso);
}

static struct label label_of_function(const struct locations *locations, uint32_t number)
{
	const struct function *function = function_at(locations, number);
	const struct profile_dso *dso = dso_at(locations, function->dso);
	struct label label = {string_at(locations, function->name),
			      dso->name == STRING_UNKNOWN ? "" : string_at(locations, dso->name),
			      dso->in_kernel ? LABEL_KERNEL : LABEL_USER};

	if (function->name == STRING_UNKNOWN)
		label.kind = LABEL_UNKNOWN;
	else if (function->inlined)
		label.kind = LABEL_INLINED;
	return label;
}

static struct label label_of_owner(const struct profile *profile, size_t owner)
{
	size_t functions = profile->locations.functions.keys.count;

	if (owner < functions)
		return label_of_function(&profile->locations, (uint32_t)owner);
	if (owner == functions + profile->contexts.keys.count)
		return (struct label){CUT_FRAME_NAME, "", LABEL_CUT};

	const struct context *context = context_at(profile, (uint32_t)(owner - functions));

	return (struct label){string_at(&profile->locations, context->comm), "", LABEL_THREAD};
}

/* A thread is often named after a function of its own, and is not that function. */
static bool same_label(const struct label *a, const struct label *b, bool by_name)
{
	if (strcmp(a->name, b->name) != 0)
		return false;
	if (by_name)
		return (a->kind == LABEL_THREAD) == (b->kind == LABEL_THREAD);
	return a->kind == b->kind && !strcmp(a->dso, b->dso);
}

void labels_build(struct labels *labels, const struct profile *profile, bool by_name)
{
	size_t count = profile->locations.functions.keys.count + profile->contexts.keys.count + 1;
	struct candidate *candidates = memory_zeroed(count, sizeof(*candidates));

	*labels = (struct labels){0};
	vector_extend(&labels->of, count);
	for (size_t i = 0; i < count; i++)
		candidates[i] = (struct candidate){label_of_owner(profile, i), i};
	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	for (size_t i = 0; i < count; i++) {
		const struct label *label = &candidates[i].label;

		if (!i || !same_label(label, &candidates[i - 1].label, by_name))
			vector_push(&labels->table, *label);
		else if (strcmp(label->dso, candidates[i - 1].label.dso) != 0)
			labels->table.items[labels->table.count - 1].dso = "";
		labels->of.items[candidates[i].owner] = (uint32_t)labels->table.count - 1;
	}
	free(candidates);
}

void labels_free(struct labels *labels)
{
	vector_free(&labels->table);
	vector_free(&labels->of);
}

static void add_paths(struct paths *paths, const struct profile *profile,
		      const struct labels *labels, const struct profile_event *event,
		      bool is_baseline)
{
	const uint32_t *context_labels = labels->of.items + profile->locations.functions.keys.count;
	level_list levels = {0};

	for (size_t number = 0; number < event->weights.count; number++) {
		const struct profile_stack *stack = stack_at(event, number);
		struct weight weight = event->weights.items[number];
		uint32_t depth = 0, *path;

		stack_levels(profile, event, number, &levels);
		path = arena_alloc(&paths->storage, (levels.count + 2) * sizeof(*path));
		if (!paths->without_threads)
			path[depth++] = context_labels[stack->context];
		if (stack->cut)
			path[depth++] = labels->of.items[labels->of.count - 1];
		for (size_t i = levels.count; i--;)
			path[depth++] = labels->of.items[levels.items[i]->function];
		if (is_baseline)
			vector_push(&paths->list, (struct path){path, depth, 0, 0, weight.period});
		else
			vector_push(&paths->list,
				    (struct path){path, depth, weight.samples, weight.period, 0});
	}
	vector_free(&levels);
}

uint32_t paths_shared(const struct path *a, const struct path *b)
{
	uint32_t shared = 0, depth = a->depth < b->depth ? a->depth : b->depth;

	/* Sorted neighbours share long stretches, with inline frames hundreds of labels. */
	while (shared + STRIDE <= depth &&
	       !memcmp(a->labels + shared, b->labels + shared, STRIDE * sizeof(*a->labels)))
		shared += STRIDE;
	while (shared < depth && a->labels[shared] == b->labels[shared])
		shared++;
	return shared;
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = left, *b = right;
	uint32_t shared = paths_shared(a, b);

	if (shared == a->depth || shared == b->depth)
		return (a->depth > b->depth) - (a->depth < b->depth);
	return a->labels[shared] < b->labels[shared] ? -1 : 1;
}

void paths_build(struct paths *paths, const struct profile *profile, const struct labels *labels,
		 const struct profile_event *event, const struct profile_event *baseline)
{
	size_t kept = 0;

	add_paths(paths, profile, labels, event, false);
	if (baseline)
		add_paths(paths, profile, labels, baseline, true);
	vector_sort(&paths->list, compare_paths);
	vector_for_each(path, &paths->list) {
		struct path *last = &paths->list.items[kept ? kept - 1 : 0];

		if (kept && !compare_paths(last, path)) {
			last->samples += path->samples;
			last->period += path->period;
			last->baseline_period += path->baseline_period;
		} else {
			paths->list.items[kept++] = *path;
		}
	}
	paths->list.count = kept;
}

void paths_free(struct paths *paths)
{
	vector_free(&paths->list);
	arena_free(&paths->storage);
}
