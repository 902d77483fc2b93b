/*
 * --callers: a tree of a symbol's callers. A sample counts once, at the symbol's innermost frame,
 * and direct recursion is collapsed into one call. So the shares at each depth add up.
 */
#include "base/diag.h"
#include "report/views.h"

/* These stand in for a string's number. */
#define NO_CALLER UINT32_MAX
#define CUT_CALLER (UINT32_MAX - 1)

struct node {
	uint32_t depth;
	uint32_t name, dso;
	struct weight weight;
	VECTOR(uint32_t) children;
};

struct tree {
	const struct locations *locations;
	VECTOR(struct node) nodes; /* the first is the symbol itself */
	struct intern numbers;     /* from a parent, name and dso to the node's index minus one */
};

static uint32_t add_caller(struct tree *tree, uint32_t parent, uint32_t name, uint32_t dso,
			   struct weight weight)
{
	uint32_t key[] = {parent, name, dso};
	uint32_t number = intern_add(&tree->numbers, span_of(key, sizeof(key))) + 1;

	if (number == tree->nodes.count) {
		vector_push(&tree->nodes,
			    (struct node){.depth = tree->nodes.items[parent].depth + 1,
					  .name = name,
					  .dso = dso});
		vector_push(&tree->nodes.items[parent].children, number);
	}
	weight_add(&tree->nodes.items[number].weight, weight);
	return number;
}

static void add_stack(struct tree *tree, const frame_list *frames, bool cut, struct weight weight,
		      uint64_t depth)
{
	uint32_t symbol = tree->nodes.items[0].name, node = 0;
	size_t i = 0;

	while (i < frames->count &&
	       function_at(tree->locations, frames->items[i]->function)->name != symbol)
		i++;
	if (i == frames->count)
		return;
	weight_add(&tree->nodes.items[0].weight, weight);
	for (i++; i < frames->count && tree->nodes.items[node].depth < depth; i++) {
		const struct function *caller =
			function_at(tree->locations, frames->items[i]->function);

		if (frames->items[i]->function != frames->items[i - 1]->function)
			node = add_caller(tree, node, caller->name,
					  dso_at(tree->locations, caller->dso)->name, weight);
	}
	if (tree->nodes.items[node].depth < depth && (cut || !node))
		add_caller(tree, node, cut ? CUT_CALLER : NO_CALLER, NO_CALLER, weight);
}

static const char *text_of(const struct tree *tree, uint32_t name)
{
	if (name == CUT_CALLER)
		return CUT_FRAME_NAME;
	return name == NO_CALLER ? "[none]" : string_at(tree->locations, name);
}

/* Coldest first, because add_rows() pops them in reverse order. */
static int compare_children(const void *left, const void *right, void *context)
{
	const struct tree *tree = context;
	const struct node *a = &tree->nodes.items[*(const uint32_t *)left];
	const struct node *b = &tree->nodes.items[*(const uint32_t *)right];

	if (a->weight.period != b->weight.period)
		return a->weight.period < b->weight.period ? -1 : 1;
	if (a->name != b->name)
		return strcmp(text_of(tree, b->name), text_of(tree, a->name));
	return strcmp(text_of(tree, b->dso), text_of(tree, a->dso));
}

static void add_row(struct table *table, const struct tree *tree, const struct node *node,
		    const struct profile_event *event, const struct view_options *options)
{
	table_real(table, CELL_SHARE, "share", "Share",
		   percent_of(node->weight.period, tree->nodes.items[0].weight.period));
	table_real(table, CELL_SHARE, "total", "Total",
		   percent_of(node->weight.period, event->sum.period));
	if (!options->hide_samples)
		table_count(table, "samples", "Samples", node->weight.samples);
	table_count(table, "period", NULL, node->weight.period);
	table_count(table, "depth", NULL, node->depth);
	table_name(table, "dso", "Object", text_of(tree, node->dso));
	vector_push(&table->cells, (struct cell){"sym", "Caller", CELL_NAME, node->depth - 1,
						 .text = text_of(tree, node->name)});
	table->row_count++;
}

static void add_rows(struct table *table, struct tree *tree, const struct profile_event *event,
		     const struct view_options *options)
{
	VECTOR(uint32_t) pending = {0};

	vector_push(&pending, 0);
	while (pending.count) {
		struct node *node = &tree->nodes.items[pending.items[--pending.count]];

		if (percent_of(node->weight.period, tree->nodes.items[0].weight.period) <
		    options->percent_limit)
			continue;
		if (node->depth)
			add_row(table, tree, node, event, options);
		if (node->children.count)
			qsort_r(node->children.items, node->children.count, sizeof(uint32_t),
				compare_children, tree);
		vector_for_each(child, &node->children)
			vector_push(&pending, *child);
	}
	vector_free(&pending);
}

void callers_fill(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	uint32_t symbol = locations_find_name(&profile->locations, options->argument);
	struct tree tree = {.locations = &profile->locations};
	frame_list frames = {0};

	vector_push(&tree.nodes, (struct node){.name = symbol});
	for (size_t number = 0; number < event->weights.count; number++) {
		stack_frames(profile, event, number, &frames);
		add_stack(&tree, &frames, stack_at(event, number)->cut,
			  event->weights.items[number], options->depth);
	}
	add_rows(table, &tree, event, options);
	vector_for_each(node, &tree.nodes)
		vector_free(&node->children);
	vector_free(&tree.nodes);
	intern_free(&tree.numbers);
	vector_free(&frames);
}

bool callers_check(const struct profile *profile, const struct view_options *options)
{
	if (!view_check_symbol(profile, options->argument, false))
		return false;
	vector_for_each(event, &profile->events) {
		if ((*event)->has_call_chains)
			return true;
	}
	diag_fail("the recording has no call chains, so callers are unknown; record with -g");
	return false;
}
