/* --baseline: whether the two sides hold enough to be compared. */
#include <inttypes.h>

#include "base/diag.h"
#include "report/views.h"

/* Warn if the share of [unknown] is this much larger in the baseline than in the input. */
#define SUSPECT_UNKNOWN_POINTS 20
/* With fewer on a side, the benchmark has hardly run, and noise hides almost any growth. */
#define FEWEST_SAMPLES 20

static double unknown_percent(const struct profile *profile, const struct profile_event *event)
{
	const struct locations *locations = &profile->locations;
	uint64_t period = 0;

	for (size_t i = 0; i < event->weights.count; i++) {
		const struct location *innermost =
			location_at(locations, stack_at(event, i)->locations[0]);

		if (function_at(locations, innermost->frames[0].function)->name == STRING_UNKNOWN)
			period += event->weights.items[i].period;
	}
	return percent_of(period, event->sum.period);
}

/* A baseline usually lacks names because its binary has been rebuilt since. */
static void warn_of_lost_names(const struct profile *profile, const struct profile_event *baseline,
			       const struct profile_event *event)
{
	double unknown = unknown_percent(profile, baseline);

	if (unknown > unknown_percent(profile, event) + SUSPECT_UNKNOWN_POINTS)
		diag_warn("%s: %.0f%% of the baseline has no names, so functions only seem to "
			  "grow; record a baseline through pinject --symbols",
			  event->name, unknown);
}

/* One event with enough samples will do, since a second one may be rare by nature. */
bool diff_check(const struct profile *profile, const struct view_options *options)
{
	uint64_t best[2] = {0};
	bool counted = false;

	vector_for_each(entry, &profile->events) {
		const struct profile_event *event = *entry;
		const struct profile_event *baseline = profile_baseline_of(profile, event);

		if (!baseline)
			continue;
		warn_of_lost_names(profile, baseline, event);
		counted |= both_have_readings(baseline, event);
		if (min_u64(event->sum.samples, baseline->sum.samples) >=
		    min_u64(best[0], best[1])) {
			best[SIDE_INPUT] = event->sum.samples;
			best[SIDE_BASELINE] = baseline->sum.samples;
		}
	}
	/* Damage fails the gate anyway, and is the cause to mend. */
	if (min_u64(best[0], best[1]) >= FEWEST_SAMPLES || diag_status() == STATUS_DAMAGED ||
	    !(options->has_fail_over || (options->has_fail_total && !counted)))
		return true;
	diag_fail("too few samples to judge: the input has %" PRIu64 " and the baseline %" PRIu64
		  ", and each needs %d; %s",
		  best[SIDE_INPUT], best[SIDE_BASELINE], FEWEST_SAMPLES,
		  counted ? "compare counts with --fail-total alone"
			  : "check that the benchmark ran, and record for longer");
	return false;
}
