/* preport --cores: when each row ran, and how many CPU cores it kept busy meanwhile. */
#include "base/date.h"
#include "report/views.h"

struct cores {
	struct rows rows;
	VECTOR(struct time_span) dates; /* by row number */
	frame_list frames;
};

static void add_stack(struct cores *cores, const struct profile_event *event, size_t number)
{
	struct rows *rows = &cores->rows;
	const struct sample_origin *origin =
		origin_at(rows->profile, stack_at(event, number)->origin);
	struct time_span dates = event->dates.items[number];
	uint64_t values[MAX_SORT_KEYS];

	if (origin->is_idle || !dates.last)
		return;
	stack_frames(rows->profile, event, number, &cores->frames);
	rows->stacks_seen++;
	vector_for_each(frame, &cores->frames) {
		sort_order_values(rows->order, &rows->profile->locations, origin, *frame, values);

		uint32_t row =
			rows_add_frame(rows, span_of(values, rows->order->count * sizeof(*values)),
				       SIDE_INPUT, event->weights.items[number], false);

		vector_extend(&cores->dates, (size_t)row + 1);
		time_span_add(&cores->dates.items[row], dates.first);
		time_span_add(&cores->dates.items[row], dates.last);
	}
}

void cores_fill(struct table *table, const struct profile *profile,
		const struct profile_event *event, const struct view_options *options)
{
	struct cores cores = {.rows = {.profile = profile, .order = &options->order}};

	for (size_t number = 0; number < event->dates.count; number++)
		add_stack(&cores, event, number);
	vector_for_each(row, &cores.rows.list)
		row->rank = percent_of(row->total->period, event->sum.period);
	rows_sort(&cores.rows);
	vector_for_each(row, &cores.rows.list) {
		struct time_span dates = cores.dates.items[row->number];
		char start[DATE_TEXT_SIZE];

		if (row->rank < options->percent_limit)
			break;
		date_text(dates.first, 0, start);
		vector_push(&table->cells, (struct cell){"start", "Start", CELL_WORD,
							 .text = table_keep(table, start)});
		table_count(table, "time_of_day", NULL, dates.first);
		table_duration(table, "duration", "Duration", dates.last - dates.first);
		table_count(table, "samples", "Samples", row->total->samples);
		table_real(table, CELL_SHARE, "share", "Share", row->rank);
		if (profile_tells_cores(event))
			table_real(table, CELL_POINTS, "cores", "Cores",
				   profile_cores(event, *row->total, dates.last - dates.first,
						 UINT64_MAX));
		view_put_period(table, event, options, "period", "Time", "Period",
				row->total->period);
		rows_put_keys(&cores.rows, row, table);
	}
	rows_free(&cores.rows);
	vector_free(&cores.dates);
	vector_free(&cores.frames);
}
