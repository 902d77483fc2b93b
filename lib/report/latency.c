/* preport --syscalls, --sched and --latency: a row of times for each value of the sort keys. */
#include "report/thread_names.h"
#include "report/views.h"

enum extra_column {
	NO_EXTRA,
	ERRORS,
	RUN_TIME
};

static void fill(struct table *table, const struct profile *profile,
		 const struct profile_event *event, const struct view_options *options,
		 enum extra_column extra)
{
	struct rows rows = {.profile = profile, .order = &options->order};
	/* By a row's number. There are no more rows than stacks. */
	struct latency *sums = memory_zeroed(event->weights.count + 1, sizeof(*sums));
	struct thread_names names = thread_names_find(profile, event, &options->order);

	for (size_t stack = 0; stack < event->latencies.count; stack++) {
		const struct latency *part = &event->latencies.items[stack];

		if (!event->weights.items[stack].samples && !part->run_ns)
			continue;

		uint32_t number = rows_add_caller(&rows, event, stack);

		histogram_merge(&sums[number].times, &part->times);
		sums[number].errors += part->errors;
		sums[number].run_ns += part->run_ns;
	}
	vector_for_each(row, &rows.list) {
		row->rank = (double)row->self->period;
		row->second_rank = (double)sums[row->number].run_ns;
	}
	rows_sort(&rows);
	vector_for_each(row, &rows.list) {
		const struct latency *sum = &sums[row->number];

		if (percent_of(row->self->period, event->sum.period) < options->percent_limit)
			break;
		if (extra == RUN_TIME)
			table_duration(table, "runtime", "Run time", sum->run_ns);
		table_count(table, "count", extra == RUN_TIME ? "Delays" : "Count",
			    row->self->samples);
		if (extra == ERRORS)
			table_count(table, "errors", "Errors", sum->errors);
		table_duration(table, "total", "Total", sum->times.sum);
		table_duration(table, "p50", "p50", histogram_percentile(&sum->times, 50));
		table_duration(table, "p99", "p99", histogram_percentile(&sum->times, 99));
		table_duration(table, "max", "Max", sum->times.most);
		thread_names_put(&names, row, true, table);
		rows_put_keys(&rows, row, table);
	}
	for (size_t i = 0; i < rows.list.count; i++)
		histogram_free(&sums[i].times);
	free(sums);
	thread_names_free(&names);
	rows_free(&rows);
}

void latency_fill(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	fill(table, profile, event, options, NO_EXTRA);
}

void syscalls_fill(struct table *table, const struct profile *profile,
		   const struct profile_event *event, const struct view_options *options)
{
	fill(table, profile, event, options, ERRORS);
}

void sched_fill(struct table *table, const struct profile *profile,
		const struct profile_event *event, const struct view_options *options)
{
	fill(table, profile, event, options, RUN_TIME);
}
