/* preport --wall: the time spent running, runnable and blocked, by thread and by function. */
#include "base/diag.h"
#include "report/thread_names.h"
#include "report/views.h"

struct state_times {
	struct weight of[THREAD_STATE_COUNT];
};

static void fill(struct table *table, const struct profile *profile,
		 const struct profile_event *event, const struct view_options *options,
		 const struct sort_order *order)
{
	struct rows rows = {.profile = profile, .order = order};
	/* By a row's number. There are no more rows than stacks. */
	struct state_times *sums = memory_zeroed(event->weights.count + 1, sizeof(*sums));
	struct thread_names names = thread_names_find(profile, event, order);

	for (size_t stack = 0; stack < event->weights.count; stack++) {
		uint32_t number = rows_add_caller(&rows, event, stack);
		uint32_t state = origin_at(profile, stack_at(event, stack)->origin)->state;

		weight_add(&sums[number].of[state], event->weights.items[stack]);
	}
	vector_for_each(row, &rows.list)
		row->rank = (double)row->self->period;
	rows_sort(&rows);
	vector_for_each(row, &rows.list) {
		const struct weight *of = sums[row->number].of;

		if (percent_of(row->self->period, event->sum.period) < options->percent_limit)
			break;
		table_duration(table, "total", "Total", row->self->period);
		table_duration(table, "running", "Running", of[THREAD_RUNNING].period);
		table_duration(table, "runnable", "Runnable", of[THREAD_RUNNABLE].period);
		table_duration(table, "blocked", "Blocked", of[THREAD_BLOCKED].period);
		table_count(table, "waits", "Waits", of[THREAD_BLOCKED].samples);
		if (event->sum.longest != LONGEST_UNKNOWN)
			table_duration(table, "longest", "Longest", of[THREAD_BLOCKED].longest);
		thread_names_put(&names, row, true, table);
		rows_put_keys(&rows, row, table);
	}
	free(sums);
	thread_names_free(&names);
	rows_free(&rows);
}

void wall_threads_fill(struct table *table, const struct profile *profile,
		       const struct profile_event *event, const struct view_options *options)
{
	struct sort_order order;

	(void)sort_order_parse(&order, "tid");
	fill(table, profile, event, options, &order);
}

void wall_fill(struct table *table, const struct profile *profile,
	       const struct profile_event *event, const struct view_options *options)
{
	fill(table, profile, event, options, &options->order);
}

bool wall_check(const struct profile *profile, const struct view_options *options)
{
	(void)options;
	vector_for_each(event, &profile->events) {
		if ((*event)->is_wall)
			return true;
	}
	diag_fail("the recording has no wall-clock time; record with pcap-record --wall");
	return false;
}
