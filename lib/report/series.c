/* preport --every: a row for each interval of the time of day, and for each value of any sort keys.
 */
#include "base/date.h"
#include "base/diag.h"
#include "report/symbol_set.h"
#include "report/views.h"

struct series {
	const struct profile *profile;
	const struct profile_event *event;
	const struct view_options *options;
	struct symbol_set symbols; /* with --symbol */
	int32_t first;             /* the first interval */
	struct rows rows;          /* their values end with the interval, counted from `first` */
	VECTOR(uint64_t) periods;  /* by interval, of all its samples */
	VECTOR(struct weight) working; /* by row number: its total, less the idle task's */
};

bool series_check(const struct profile *profile, const struct view_options *options)
{
	if (profile_has_too_many_intervals(profile)) {
		diag_fail(
			"--every %s would make more than %d rows; give a longer interval, or --since and --until",
			options->argument, MOST_INTERVALS);
		return false;
	}
	return !options->symbol || symbol_check(profile, options->symbol, false);
}

/* The index of the innermost frame that counts, or the stack's depth. */
static size_t find_frame(const struct series *series, const frame_list *frames)
{
	size_t at = 0;

	while (series->options->symbol && at < frames->count &&
	       !symbol_set_has(&series->symbols, frames->items[at]))
		at++;
	return at;
}

static void add_stack(struct series *series, size_t number, frame_list *frames)
{
	const struct profile *profile = series->profile;
	const struct sort_order *order = &series->options->order;
	const struct sample_origin *origin =
		origin_at(profile, stack_at(series->event, number)->origin);
	struct weight weight = series->event->weights.items[number];
	uint64_t values[MAX_SORT_KEYS + 1],
		interval = (uint64_t)((int64_t)origin->interval - series->first);
	struct span key = span_of(values, (order->count + 1) * sizeof(*values));

	if (interval >= series->periods.count)
		return; /* it has none */
	series->periods.items[interval] += weight.period;
	stack_frames(profile, series->event, number, frames);

	size_t at = find_frame(series, frames);

	if (at == frames->count)
		return;
	sort_order_values(order, &profile->locations, origin, frames->items[at], values);
	values[order->count] = interval;
	series->rows.stacks_seen++;
	rows_add_frame(&series->rows, key, SIDE_INPUT, weight, at == 0);
	vector_extend(&series->working, series->rows.list.count);
	if (!origin->is_idle)
		weight_add(&series->working.items[intern_find(&series->rows.numbers, key)], weight);
}

/* The first and last intervals count only from the first sample, and up to the last. */
static double cores_of(const struct series *series, uint64_t start, struct weight weight)
{
	const struct profile *profile = series->profile;
	uint64_t length = profile->options.interval;
	uint64_t seen =
		min_u64(start + length, profile->span.last) - max_u64(start, profile->span.first);

	return profile_cores(series->event, weight, seen, length);
}

/* `row` is NULL for an interval without samples. */
static void put_row(const struct series *series, size_t interval, const struct row *row,
		    struct table *table)
{
	const struct view_options *options = series->options;
	const struct profile_event *event = series->event;
	uint64_t length = series->profile->options.interval;
	uint64_t start = series->profile->interval_start +
			 (uint64_t)(series->first + (int64_t)interval) * length;
	uint64_t whole = options->symbol || options->order.count ? series->periods.items[interval]
								 : event->sum.period;
	struct weight none = {0}, self = row ? *row->self : none, total = row ? *row->total : none;
	char text[DATE_TEXT_SIZE];

	if (options->order.count && percent_of(total.period, whole) < options->percent_limit)
		return;
	date_text(start, length % NS_PER_SECOND ? 3 : 0, text);
	vector_push(&table->cells,
		    (struct cell){"start", "Start", CELL_WORD,
				  .text = arena_copy(&table->texts, span_of_string(text))});
	table_count(table, "time_of_day", NULL, start);
	table_count(table, "samples", "Samples", total.samples);
	if (options->symbol)
		table_real(table, CELL_SHARE, "self", "Self", percent_of(self.period, whole));
	table_real(table, CELL_SHARE, "share", "Share", percent_of(total.period, whole));
	if (profile_tells_cores(event))
		table_real(
			table, CELL_POINTS, "cores", "Cores",
			cores_of(series, start, row ? series->working.items[row->number] : none));
	view_put_period(table, event, options, "period", "Time", "Period", total.period);
	rows_put_keys(&series->rows, row, table);
}

void series_fill(struct table *table, const struct profile *profile,
		 const struct profile_event *event, const struct view_options *options)
{
	struct series series = {profile, event, options,
				.rows = {.profile = profile, .order = &options->order}};
	size_t keys = options->order.count, next = 0;
	frame_list frames = {0};

	if (!profile->interval_start || !event->sum.samples)
		return;
	if (options->symbol)
		series.symbols = symbol_set_find(&profile->locations, options->symbol);
	series.first = profile_interval_at(profile, profile->span.first);
	vector_extend(&series.periods,
		      min_u64(MOST_INTERVALS + 1,
			      (uint64_t)((int64_t)profile_interval_at(profile, profile->span.last) -
					 series.first + 1)));
	for (size_t number = 0; number < event->weights.count; number++)
		add_stack(&series, number, &frames);
	vector_for_each(row, &series.rows.list) {
		row->rank = -(double)row->values[keys];
		row->second_rank = (double)row->total->period;
	}
	rows_sort(&series.rows);
	for (size_t interval = 0; interval < series.periods.count; interval++) {
		size_t first = next;

		for (; next < series.rows.list.count &&
		       series.rows.list.items[next].values[keys] == interval;
		     next++) {
			if (!options->top || next - first < options->top)
				put_row(&series, interval, &series.rows.list.items[next], table);
		}
		if (next == first && !keys)
			put_row(&series, interval, NULL, table);
	}
	symbol_set_free(&series.symbols);
	rows_free(&series.rows);
	vector_free(&series.periods);
	vector_free(&series.working);
	vector_free(&frames);
}
