#include "report/call_tree.h"

void call_tree_init(struct call_tree *tree, const struct locations *locations)
{
	*tree = (struct call_tree){.locations = locations};
	vector_extend(&tree->nodes, 1);
	vector_extend(&tree->function_labels, locations->functions.keys.count);
}

void call_tree_free(struct call_tree *tree)
{
	vector_free(&tree->nodes);
	intern_free(&tree->labels);
	vector_free(&tree->function_labels);
	map_free(&tree->children);
}

uint32_t call_tree_label(struct call_tree *tree, const char *name, const char *dso)
{
	struct buffer key = {0};

	buffer_put(&key, name, strlen(name) + 1);
	buffer_put_string(&key, dso);

	uint32_t label = intern_add(&tree->labels, buffer_span(&key));

	buffer_free(&key);
	return label;
}

uint32_t call_tree_frame_label(struct call_tree *tree, const struct profile_frame *frame)
{
	uint32_t *known = &tree->function_labels.items[frame->function];

	if (unlikely(!*known)) {
		const struct locations *locations = tree->locations;
		const struct function *function = function_at(locations, frame->function);
		const char *dso = string_at(locations, dso_at(locations, function->dso)->name);

		*known = call_tree_label(tree, string_at(locations, function->name), dso) + 1;
	}
	return *known - 1;
}

uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t label,
		       struct weight weight)
{
	uint64_t key = (uint64_t)parent << 32 | label;
	uint32_t child = (uint32_t)map_get_number(&tree->children, key);

	if (!child) {
		const char *name = intern_text(&tree->labels, label);

		child = (uint32_t)tree->nodes.count;
		map_put_number(&tree->children, key, child);
		vector_push(&tree->nodes,
			    (struct call_node){.name = name,
					       .dso = name + strlen(name) + 1,
					       .depth = tree->nodes.items[parent].depth + 1,
					       .parent = parent});
	}
	weight_add(&tree->nodes.items[child].total, weight);
	return child;
}

/* A node that is large enough to show. */
struct shown {
	struct call_row row, small; /* its own row, and the one for its small children */
	VECTOR(struct shown *) children;
};

static int compare_hottest_first(const void *left, const void *right)
{
	const struct call_node *a = &(*(struct shown *const *)left)->row.node;
	const struct call_node *b = &(*(struct shown *const *)right)->row.node;

	if (a->total.period != b->total.period)
		return a->total.period > b->total.period ? -1 : 1;

	int order = strcmp(a->name, b->name);

	return order ? order : strcmp(a->dso, b->dso);
}

static struct shown *make_shown(struct arena *storage, struct call_row row)
{
	struct shown *shown = arena_new(storage, struct shown);

	*shown = (struct shown){row, .small.node.depth = row.node.depth + 1};
	return shown;
}

static bool is_large(const struct call_tree *tree, const struct call_node *node, double limit)
{
	return percent_of(node->total.period, tree->nodes.items[0].total.period) >= limit;
}

/* Returns the root. A parent has a lower number than its children, so one pass is enough. */
static struct shown *find_shown(const struct call_tree *tree, double limit, struct arena *storage)
{
	struct shown **by_node = memory_zeroed(tree->nodes.count, sizeof(struct shown *));
	struct shown *root = make_shown(storage, (struct call_row){0});

	by_node[0] = root;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		struct shown *parent = by_node[node->parent];

		if (parent && is_large(tree, node, limit)) {
			by_node[i] = make_shown(storage, (struct call_row){.node = *node});
			vector_push(&parent->children, by_node[i]);
		} else if (parent) {
			weight_add(&parent->small.node.total, node->total);
			parent->small.node.self_period += node->self_period;
			parent->small.folded++;
		}
	}
	free((void *)by_node);
	return root;
}

call_rows call_tree_rows(const struct call_tree *tree, double percent_limit, bool fold)
{
	struct arena storage = {0};
	VECTOR(struct shown *) pending = {0};
	call_rows rows = {0};

	vector_push(&pending, find_shown(tree, percent_limit, &storage));
	while (pending.count) {
		struct shown *shown = pending.items[--pending.count];

		if (shown->row.node.depth)
			vector_push(&rows, shown->row);
		vector_sort(&shown->children, compare_hottest_first);
		if (fold && shown->small.folded &&
		    is_large(tree, &shown->small.node, percent_limit))
			vector_push(&shown->children, make_shown(&storage, shown->small));
		for (size_t i = shown->children.count; i--;) {
			struct shown *child = shown->children.items[i];

			child->row.has_sibling = shown->children.count > 1;
			child->row.branches = shown->row.branches + child->row.has_sibling;
			vector_push(&pending, child);
		}
		vector_free(&shown->children);
	}
	vector_free(&pending);
	arena_free(&storage);
	return rows;
}
