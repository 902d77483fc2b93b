/*
 * --callers and --callees: a tree that grows outward or inward from a symbol. A sample counts once,
 * at the symbol's innermost frame, and direct recursion is collapsed into one call. So the shares
 * at each depth add up.
 */
#include "report/call_tree.h"
#include "report/symbol_set.h"
#include "report/views.h"

#define NO_NAME "[none]"

struct walk {
	struct call_tree tree;
	struct symbol_set symbols;
	int step; /* through a stack's frames: 1 toward callers, -1 toward callees */
	uint64_t depth;
	uint32_t cut_label, end_label;
};

static void add_stack(struct walk *walk, const frame_list *frames, bool cut, struct weight weight)
{
	struct call_tree *tree = &walk->tree;
	uint32_t node = 0, depth = 0;
	ptrdiff_t i = 0, count = (ptrdiff_t)frames->count;

	while (i < count && !symbol_set_has(&walk->symbols, frames->items[i]))
		i++;
	if (i == count)
		return;
	weight_add(&tree->nodes.items[0].total, weight);
	for (i += walk->step; i >= 0 && i < count && depth < walk->depth; i += walk->step) {
		const struct profile_frame *frame = frames->items[i];

		if (frame->function == frames->items[i - walk->step]->function)
			continue;
		node = call_tree_add(tree, node, call_tree_frame_label(tree, frame), weight);
		depth++;
	}
	cut &= walk->step > 0;
	if (depth < walk->depth && (cut || !node))
		call_tree_add(tree, node, cut ? walk->cut_label : walk->end_label, weight);
}

static void add_row(struct table *table, const struct walk *walk, const struct call_node *node,
		    const struct profile_event *event, const struct view_options *options)
{
	table_real(table, CELL_SHARE, "share", "Share",
		   percent_of(node->total.period, walk->tree.nodes.items[0].total.period));
	table_real(table, CELL_SHARE, "total", "Total",
		   percent_of(node->total.period, event->sum.period));
	if (!options->hide_samples)
		table_count(table, "samples", "Samples", node->total.samples);
	view_put_period(table, event, options, "period", "Time", "Count", node->total.period);
	table_count(table, "depth", NULL, node->depth);
	table_name(table, "dso", "Object", table_keep(table, node->dso));
	vector_push(&table->cells,
		    (struct cell){"sym", walk->step > 0 ? "Caller" : "Callee", CELL_NAME,
				  node->depth - 1, .text = table_keep(table, node->name)});
	table->row_count++;
}

static void fill(struct table *table, const struct profile *profile,
		 const struct profile_event *event, const struct view_options *options, int step)
{
	struct walk walk = {.symbols = symbol_set_find(&profile->locations, options->argument),
			    .step = step,
			    .depth = max_u64(options->depth, 1)};
	frame_list frames = {0};

	call_tree_init(&walk.tree, &profile->locations);
	walk.cut_label = call_tree_label(&walk.tree, CUT_FRAME_NAME, NO_NAME);
	walk.end_label = call_tree_label(&walk.tree, step > 0 ? NO_NAME : "[self]", NO_NAME);
	for (size_t number = 0; number < event->weights.count; number++) {
		stack_frames(profile, event, number, &frames);
		add_stack(&walk, &frames, stack_at(event, number)->cut,
			  event->weights.items[number]);
	}

	call_rows rows = call_tree_rows(&walk.tree, options->percent_limit, false);

	vector_for_each(row, &rows)
		add_row(table, &walk, &row->node, event, options);
	vector_free(&rows);
	vector_free(&frames);
	call_tree_free(&walk.tree);
	symbol_set_free(&walk.symbols);
}

void callers_fill(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	fill(table, profile, event, options, 1);
}

void callees_fill(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	fill(table, profile, event, options, -1);
}

bool callers_check(const struct profile *profile, const struct view_options *options)
{
	return symbol_check(profile, options->argument, false) &&
	       view_check_stacks(profile, options);
}
