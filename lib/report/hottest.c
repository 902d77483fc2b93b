/* preport's default view: a row for each value of the sort keys, hottest first. */
#include "report/views.h"

void hottest_fill(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	struct rows rows = {.profile = profile, .order = &options->order};
	uint64_t whole = event->sum.period;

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
		table_count(table, "period", NULL, row->self->period);
		if (!options->hide_total)
			table_count(table, "total_period", NULL, row->total->period);
		rows_put_keys(&rows, row, table);
	}
	rows_free(&rows);
}
