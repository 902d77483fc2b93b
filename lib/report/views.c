#include "report/views.h"

#include "aggregate/pairs.h"
#include "aggregate/syscalls.h"
#include "aggregate/wakeups.h"
#include "base/diag.h"

const struct view views[] = {
	{.fill = hottest_fill},
	{"tree", NULL, "show the call tree from the top down", tree_fill, view_check_stacks,
	 .default_percent_limit = 1, .needs_stacks = true, .joins_wall = true,
	 .splits_unknown = true},
	{"callers", "SYMBOL", "show who calls SYMBOL", callers_fill, callers_check,
	 .heading = "Callers of", .needs_stacks = true, .joins_wall = true},
	{"callees", "SYMBOL", "show what SYMBOL calls", callees_fill, callers_check,
	 .heading = "Callees of", .needs_stacks = true, .joins_wall = true, .splits_unknown = true},
	{"annotate", "[SYMBOL]", "show SYMBOL, or the hottest functions, by source line",
	 annotate_fill, annotate_check, .heading = "Lines of", .needs.locations.lines = true},
	{"wall", NULL, "show the time spent running, runnable and blocked", wall_fill, wall_check,
	 .fill_threads = wall_threads_fill, .default_order = "dso,sym",
	 .needs.origin_fields = ORIGIN_TID, .needs_stacks = true, .splits_unknown = true,
	 .joins_wall = true},
	{"syscalls", NULL, "show how long system calls took", syscalls_fill,
	 .create = syscalls_create, .default_order = "syscall", .needs_stacks = true,
	 .splits_unknown = true},
	{"sched", NULL, "show run times and the delays before threads ran", sched_fill,
	 .create = wakeups_create, .default_order = "tid", .lacks_frames = true},
	{"latency", "BEGIN,END", "show the time from one event to another", latency_fill,
	 .create = pairs_create, .check_argument = pairs_check_argument, .default_order = "comm",
	 .needs_stacks = true, .splits_unknown = true},
	{"every", "TIME", "show a time series with intervals of TIME, such as 5m", series_fill,
	 series_check, .default_order = "", .needs.origin_fields = ORIGIN_INTERVAL},
	{"cores", NULL, "show when each build ran, and the CPU cores that it kept busy", cores_fill,
	 .default_order = "dso,buildid", .default_percent_limit = 1,
	 .needs.origin_fields = ORIGIN_DATES},
	{"baseline", "FILE",
	 "compare with these recordings: a file, folder or glob; may be repeated", diff_fill,
	 diff_check, .fill_total = diff_total_fill, .default_order = "sym",
	 .needs.locations.join_clones = true, .needs.origin_fields = ORIGIN_RUN,
	 .has_baseline = true},
	{0},
};

const struct view asm_view = {
	.option = "annotate",
	.fill = asm_fill,
	.check = asm_check,
	.heading = "Instructions of",
	.default_percent_limit = 0.5,
	.needs.locations = {.lines = true, .addresses = true, .instructions = true},
	.splits_unknown = true,
};

bool view_check_stacks(const struct profile *profile, const struct view_options *options)
{
	(void)options;
	vector_for_each(event, &profile->events) {
		if ((*event)->has_call_chains)
			return true;
	}
	if (!profile->events.count)
		return true;
	diag_fail("the recording has no call chains, so callers are unknown; record with -g");
	return false;
}

void view_put_period(struct table *table, const struct profile_event *event,
		     const struct view_options *options, const char *key, const char *time_title,
		     const char *count_title, uint64_t period)
{
	/* --live decays the periods, so they are no longer amounts of anything. */
	if (!options->absolute || options->hide_samples)
		table_count(table, key, NULL, period);
	else if (event->in_nanoseconds)
		table_duration(table, key, time_title, period);
	else
		table_count(table, key, count_title, period);
}
