/* preport's default view: a row for each value of the sort keys, hottest first. */
#include "report/views.h"

/* Fills a map from each tid or pid to the name that most of its samples have. */
static void find_thread_names(struct map *names, const struct profile *profile,
			      const struct profile_event *event, const struct sort_key *id_key)
{
	struct sort_order order;
	struct rows rows = {.profile = profile, .order = &order};

	(void)sort_order_parse(&order, "comm");
	order.keys[order.count++] = id_key;
	rows_add(&rows, event, SIDE_INPUT);
	vector_for_each(row, &rows.list)
		row->rank = -(double)row->self->samples;
	rows_sort(&rows);
	vector_for_each(row, &rows.list)
		map_put(names, row->values[1],
			string_at(&profile->locations, (uint32_t)row->values[0]));
	rows_free(&rows);
}

void hottest_fill(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	struct rows rows = {.profile = profile, .order = &options->order};
	uint64_t whole = event->sum.period;
	size_t thread = sort_order_unnamed_thread(&options->order);
	struct map thread_names = {0};

	if (thread < options->order.count)
		find_thread_names(&thread_names, profile, event, options->order.keys[thread]);
	rows_add(&rows, event, SIDE_INPUT);
	vector_for_each(row, &rows.list) {
		row->rank = percent_of((options->by_total ? row->total : row->self)->period, whole);
		row->second_rank =
			percent_of((options->by_total ? row->self : row->total)->period, whole);
	}
	rows_sort(&rows);
	vector_for_each(row, &rows.list) {
		if (row->rank < options->percent_limit)
			break;
		table_real(table, CELL_SHARE, "self", "Self", percent_of(row->self->period, whole));
		if (!options->hide_total)
			table_real(table, CELL_SHARE, "total", "Total",
				   percent_of(row->total->period, whole));
		if (!options->hide_samples)
			table_count(table, "samples", "Samples", row->self->samples);
		view_put_period(table, event, options, "period", "Self time", "Self count",
				row->self->period);
		if (!options->hide_total)
			view_put_period(table, event, options, "total_period", "Total time",
					"Total count", row->total->period);
		if (thread < options->order.count)
			table_name(table, "comm", options->thread_names ? "Command" : NULL,
				   map_get(&thread_names, row->values[thread]));
		rows_put_keys(&rows, row, table);
	}
	map_free(&thread_names);
	rows_free(&rows);
}
