/*
 * --tree: every path of calls, from each thread's outermost frame inward. The roots are the values
 * of the sort keys that belong to a sample rather than to a frame, such as the thread's name.
 */
#include "base/text.h"
#include "report/call_tree.h"
#include "report/views.h"

/* The label of an origin's root plus one, or 0 if the sort keys give it none. */
static uint32_t root_label(struct call_tree *tree, const struct profile *profile,
			   const struct sort_order *order, const struct sample_origin *origin)
{
	struct buffer text = {0};

	sort_order_describe_origin(order, &profile->locations, origin, &text);

	uint32_t label = text.size ? call_tree_label(tree, buffer_string(&text), "") + 1 : 0;

	buffer_free(&text);
	return label;
}

static void add_stacks(struct call_tree *tree, const struct profile *profile,
		       const struct profile_event *event, const struct view_options *options)
{
	uint32_t cut_label = call_tree_label(tree, CUT_FRAME_NAME, "");
	uint64_t limit = options->depth ? options->depth : UINT64_MAX;
	uint32_t *roots = memory_zeroed(profile->origins.keys.count, sizeof(*roots));
	frame_list frames = {0};

	for (uint32_t i = 0; i < profile->origins.keys.count; i++)
		roots[i] = root_label(tree, profile, &options->order, origin_at(profile, i));
	for (size_t number = 0; number < event->weights.count; number++) {
		const struct profile_stack *stack = stack_at(event, number);
		struct weight weight = event->weights.items[number];
		uint32_t node = 0, root = roots[stack->origin];

		stack_frames(profile, event, number, &frames);
		weight_add(&tree->nodes.items[0].total, weight);
		if (root)
			node = call_tree_add(tree, node, root - 1, weight);
		if (stack->cut)
			node = call_tree_add(tree, node, cut_label, weight);
		for (size_t i = 1; i <= min_u64(frames.count, limit); i++) {
			uint32_t label =
				call_tree_frame_label(tree, frames.items[frames.count - i]);

			node = call_tree_add(tree, node, label, weight);
		}
		if (frames.count <= limit)
			tree->nodes.items[node].self_period += weight.period;
	}
	vector_free(&frames);
	free(roots);
}

static void add_row(struct table *table, const struct call_row *row,
		    const struct profile_event *event, const struct view_options *options)
{
	const struct call_node *node = &row->node;
	char *name =
		row->folded ? string_format("[%u more]", row->folded) : string_copy(node->name);

	table_real(table, CELL_SHARE, "total", "Total",
		   percent_of(node->total.period, event->sum.period));
	table_real(table, CELL_SHARE, "self", "Self",
		   percent_of(node->self_period, event->sum.period));
	view_put_period(table, event, options, "total_period", "Total time", "Total count",
			node->total.period);
	view_put_period(table, event, options, "period", "Self time", "Self count",
			node->self_period);
	if (!options->hide_samples)
		table_count(table, "samples", NULL, node->total.samples);
	table_count(table, "depth", NULL, node->depth);
	table_count(table, "folded", NULL, row->folded);
	table_name(table, "dso", "Object", table_keep(table, row->folded ? "" : node->dso));
	vector_push(&table->cells,
		    (struct cell){"sym", "Symbol", row->has_sibling ? CELL_BRANCH : CELL_CHAIN,
				  row->branches, .text = table_keep(table, name)});
	table->row_count++;
	free(name);
}

void tree_fill(struct table *table, const struct profile *profile,
	       const struct profile_event *event, const struct view_options *options)
{
	struct call_tree tree;

	call_tree_init(&tree, &profile->locations);
	add_stacks(&tree, profile, event, options);

	call_rows rows = call_tree_rows(&tree, options->percent_limit, true);

	vector_for_each(row, &rows)
		add_row(table, row, event, options);
	vector_free(&rows);
	call_tree_free(&tree);
}
