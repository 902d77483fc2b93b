/* --baseline: each row's share in two recordings, largest change first, as in perf diff. */
#include <math.h>

#include "base/diag.h"
#include "base/text.h"
#include "report/significance.h"
#include "report/views.h"

/* Warn if the share of [unknown] is this much larger in the baseline than in the input. */
#define SUSPECT_UNKNOWN_POINTS 20

struct comparison {
	const struct view_options *options;
	const struct profile_event *events[2]; /* by side */
	double critical_value;
};

static struct share share_of(const struct comparison *comparison, const struct row *row,
			     enum side side)
{
	return (struct share){comparison->options->by_total ? row->total[side] : row->self[side],
			      comparison->events[side]->sum};
}

static double percent_on(const struct comparison *comparison, const struct row *row, enum side side)
{
	struct share share = share_of(comparison, row, side);

	return percent_of(share.part.period, share.whole.period);
}

struct change {
	double before, after, points, noise;
	bool over_limit;
};

static struct change change_of(const struct comparison *comparison, const struct row *row)
{
	struct change change = {
		.before = percent_on(comparison, row, SIDE_BASELINE),
		.after = percent_on(comparison, row, SIDE_INPUT),
		.noise = margin_of_error(share_of(comparison, row, SIDE_BASELINE),
					 share_of(comparison, row, SIDE_INPUT),
					 comparison->critical_value),
	};

	change.points = change.after - change.before;
	/* The 1e-9 lets a growth of exactly the limit pass, despite rounding errors. */
	change.over_limit = comparison->options->has_fail_over && change.points > change.noise &&
			    change.points > comparison->options->fail_over + 1e-9;
	return change;
}

static const char *verdict_of(struct change change)
{
	if (change.over_limit)
		return "FAIL";
	if (fabs(change.points) <= change.noise)
		return "noise";
	return change.points > 0 ? "grew" : "shrank";
}

static void report_growth(const struct table *table, const struct comparison *comparison,
			  struct change change)
{
	const struct cell *end = table->cells.items + table->cells.count;
	struct buffer name = {0};

	for (const struct cell *cell = end - comparison->options->order.count; cell < end; cell++) {
		if (cell->kind == CELL_ID)
			text_format(&name, "%s %d ", cell->key, (int)cell->count);
		else
			text_format(&name, "%s ", cell->text);
	}
	diag_over_limit("%s: %sgrew from %.2f%% to %.2f%%, by %.2f points; "
			"the limit is %g and sampling noise explains %.2f",
			comparison->events[SIDE_INPUT]->name, buffer_string(&name), change.before,
			change.after, change.points, comparison->options->fail_over, change.noise);
	buffer_free(&name);
}

static void add_change(struct table *table, const struct rows *rows,
		       const struct comparison *comparison, const struct row *row)
{
	struct change change = change_of(comparison, row);
	bool by_total = comparison->options->by_total;
	double larger = fmax(change.before, change.after);

	if (larger == 0 || (!change.over_limit && larger < comparison->options->percent_limit))
		return;
	table_real(table, CELL_SHARE, "baseline", "Baseline", change.before);
	table_real(table, CELL_SHARE, by_total ? "total" : "self", by_total ? "Total" : "Self",
		   change.after);
	table_real(table, CELL_CHANGE, "change", "Change", change.points);
	table_real(table, CELL_POINTS, "noise", "Noise", change.noise);
	vector_push(&table->cells,
		    (struct cell){"verdict", "Verdict", CELL_WORD, .text = verdict_of(change)});
	table_count(table, "baseline_samples", NULL,
		    share_of(comparison, row, SIDE_BASELINE).part.samples);
	table_count(table, "samples", NULL, share_of(comparison, row, SIDE_INPUT).part.samples);
	rows_put_keys(rows, row, table);
	if (change.over_limit)
		report_growth(table, comparison, change);
}

/* If noise can hide a growth that is over the limit, passing proves little. */
static void warn_if_too_few_samples(const struct comparison *comparison, const struct rows *rows)
{
	double limit = comparison->options->fail_over;

	vector_for_each(row, &rows->list) {
		struct change change = change_of(comparison, row);

		if (limit > 0 && change.points > limit && change.points <= change.noise) {
			diag_warn("%s: a share grew by %.2f points, but with so few samples noise "
				  "explains %.2f; record for longer",
				  comparison->events[SIDE_INPUT]->name, change.points,
				  change.noise);
			return;
		}
	}
}

void diff_fill(struct table *table, const struct profile *profile,
	       const struct profile_event *event, const struct view_options *options)
{
	struct comparison comparison = {options, {event, profile_baseline_of(profile, event)}, 0};
	struct rows rows = {.profile = profile, .order = &options->order};
	size_t tests = 0;

	if (!event->sum.period)
		return;
	if (!comparison.events[SIDE_BASELINE]) {
		diag_warn("%s: the baseline has no samples of this event, so it is not compared",
			  event->name);
		return;
	}
	rows_add(&rows, event, SIDE_INPUT);
	rows_add(&rows, comparison.events[SIDE_BASELINE], SIDE_BASELINE);
	/* A row that is smaller than the limit cannot have grown by more, so it is not tested. */
	vector_for_each(row, &rows.list)
		tests += percent_on(&comparison, row, SIDE_INPUT) > options->fail_over;
	comparison.critical_value = critical_value_for(tests);
	vector_for_each(row, &rows.list) {
		struct change change = change_of(&comparison, row);

		/* Failures come first, so that --top does not hide them. */
		row->rank = round(1e6 * (fabs(change.points) + 100 * change.over_limit));
		row->second_rank = change.after;
	}
	rows_sort(&rows);
	vector_for_each(row, &rows.list)
		add_change(table, &rows, &comparison, row);
	if (options->has_fail_over)
		warn_if_too_few_samples(&comparison, &rows);
	rows_free(&rows);
}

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

/* Only warns. A baseline usually lacks names because its binary has been rebuilt since. */
bool diff_check(const struct profile *profile, const struct view_options *options)
{
	(void)options;
	vector_for_each(event, &profile->events) {
		const struct profile_event *baseline = profile_baseline_of(profile, *event);
		double unknown = baseline ? unknown_percent(profile, baseline) : 0;

		if (unknown > unknown_percent(profile, *event) + SUSPECT_UNKNOWN_POINTS)
			diag_warn(
				"%s: %.0f%% of the baseline has no names, so functions only seem to "
				"grow; record a baseline through pinject --symbols",
				(*event)->name, unknown);
	}
	return true;
}
