/* preport's default view: a row for each value of the sort keys, hottest first. */
#include "report/thread_names.h"
#include "report/views.h"

void hottest_fill(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	struct rows rows = {.profile = profile, .order = &options->order};
	uint64_t whole = event->sum.period;
	struct thread_names names = thread_names_find(profile, event, &options->order);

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
		thread_names_put(&names, row, options->thread_names, table);
		rows_put_keys(&rows, row, table);
	}
	thread_names_free(&names);
	rows_free(&rows);
}
