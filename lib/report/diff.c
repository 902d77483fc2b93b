/*
 * --baseline: each row on two sides, largest change first, as in perf diff.
 *
 * Changes are in percentage points. Normally each side's own total is 100, so shares are compared.
 * With --absolute the baseline's total for one run is 100 on both sides, so amounts are.
 */
#include <math.h>

#include "base/diag.h"
#include "base/text.h"
#include "report/inlining.h"
#include "report/significance.h"
#include "report/spread.h"
#include "report/views.h"

/* What is kept for each row while the runs are added. Everything is by side. */
struct row_runs {
	uint64_t period[2];      /* up to the last run */
	struct series points[2]; /* a value for each run */
};

struct comparison {
	const struct view_options *options;
	const struct profile_event *events[2]; /* by side */
	double points_per_period[2];
	struct rows rows;
	VECTOR(struct row_runs) runs; /* by a row's number */
	points_by_name moves;         /* empty unless changes of inlining are looked for */
	double critical_value, spread_critical_value;
};

struct change {
	double before, after, points;
	double noise; /* with `cut` */
	double cut;   /* what may be hidden in the lost part of cut stacks */
	bool over_limit, by_inlining;
};

static struct share share_of(const struct comparison *comparison, const struct row *row,
			     enum side side)
{
	return (struct share){comparison->options->by_total ? row->total[side] : row->self[side],
			      comparison->events[side]->sum};
}

static double points_on(const struct comparison *comparison, const struct row *row, enum side side)
{
	return (double)share_of(comparison, row, side).part.period *
	       comparison->points_per_period[side];
}

/* Turns a sum of periods into the mean of one run. */
static double per_run(const struct profile_event *event)
{
	return profile_loss_factor(event) / (double)event->runs.count;
}

static void set_scales(struct comparison *comparison)
{
	const struct profile_event *baseline = comparison->events[SIDE_BASELINE];
	const struct profile_event *input = comparison->events[SIDE_INPUT];
	double *scales = comparison->points_per_period;

	scales[SIDE_BASELINE] = 100 / (double)baseline->sum.period;
	scales[SIDE_INPUT] = comparison->options->absolute
				     ? scales[SIDE_BASELINE] * per_run(input) / per_run(baseline)
				     : 100 / (double)input->sum.period;
}

static void add_runs(struct comparison *comparison, enum side side)
{
	const struct profile_event *event = comparison->events[side];
	size_t first = 0;

	vector_for_each(run, &event->runs) {
		double scale = comparison->options->absolute ? comparison->points_per_period[side] *
								       (double)event->runs.count
							     : percent_of(1, run->period);

		rows_add_range(&comparison->rows, event, side, first, run->stack_end);
		first = run->stack_end;
		vector_extend(&comparison->runs, comparison->rows.list.count);
		vector_for_each(row, &comparison->rows.list) {
			struct row_runs *runs = &comparison->runs.items[row->number];
			uint64_t period = share_of(comparison, row, side).part.period;

			/* A row that is new in this run had nothing in the earlier ones. */
			runs->points[side].count = (size_t)(run - event->runs.items);
			series_add(&runs->points[side],
				   (double)(period - runs->period[side]) * scale);
			runs->period[side] = period;
		}
	}
}

static double sampling_margin(const struct comparison *comparison, const struct row *row)
{
	struct share before = share_of(comparison, row, SIDE_BASELINE);
	struct share after = share_of(comparison, row, SIDE_INPUT);

	if (!comparison->options->absolute)
		return margin_of_error(before, after, comparison->critical_value);
	return margin_of_amounts(before, comparison->points_per_period[SIDE_BASELINE], after,
				 comparison->points_per_period[SIDE_INPUT],
				 comparison->critical_value);
}

static double margin_of_runs(const struct comparison *comparison, const struct row *row)
{
	struct row_runs runs = comparison->runs.items[row->number];

	/* The input is added first, so it has not seen the rows that only the baseline has. */
	runs.points[SIDE_INPUT].count = comparison->events[SIDE_INPUT]->runs.count;
	return spread_margin(&runs.points[SIDE_BASELINE], &runs.points[SIDE_INPUT],
			     comparison->spread_critical_value);
}

/*
 * A cut stack has lost its outer frames, so the row may be missing from it on the `smaller` side.
 * That explains no more than the row spends in callees on the other side.
 */
static double hidden_by_cuts(const struct comparison *comparison, const struct row *row,
			     enum side smaller)
{
	const double *scales = comparison->points_per_period;
	uint64_t cut = comparison->rows.cut_period[smaller] - row->cut_period[smaller];
	uint64_t in_callees = row->total[!smaller].period - row->self[!smaller].period;

	return fmin((double)cut * scales[smaller], (double)in_callees * scales[!smaller]);
}

static bool exceeds(const struct comparison *comparison, double points, double noise)
{
	return points > noise && points > comparison->options->fail_over + ROUNDING_POINTS;
}

static double moved_by_inlining(const struct comparison *comparison, const struct row *row)
{
	const struct sort_order *order = &comparison->options->order;
	size_t position = sort_order_position(order, "sym");

	return comparison->moves.count && position < order->count
		       ? comparison->moves.items[row->values[position]]
		       : 0;
}

static struct change change_of(const struct comparison *comparison, const struct row *row)
{
	struct change change = {.before = points_on(comparison, row, SIDE_BASELINE),
				.after = points_on(comparison, row, SIDE_INPUT)};

	change.points = change.after - change.before;
	if (comparison->options->by_total)
		change.cut = hidden_by_cuts(comparison, row,
					    change.points > 0 ? SIDE_BASELINE : SIDE_INPUT);
	change.noise = change.cut +
		       fmax(sampling_margin(comparison, row), margin_of_runs(comparison, row));
	/* With two or three runs the margin can be thousands of points, which no share can move. */
	if (!comparison->options->absolute)
		change.noise = fmin(change.noise, 100);
	if (comparison->options->has_fail_over &&
	    exceeds(comparison, change.points, change.noise)) {
		change.over_limit =
			exceeds(comparison, change.points - moved_by_inlining(comparison, row),
				change.noise);
		change.by_inlining = !change.over_limit;
	}
	return change;
}

const char *diff_verdict(double change, double noise, bool over_limit)
{
	if (over_limit)
		return "FAIL";
	if (fabs(change) <= noise)
		return "noise";
	return change > 0 ? "grew" : "shrank";
}

static uint64_t period_per_run(const struct comparison *comparison, const struct row *row,
			       enum side side)
{
	double period = (double)share_of(comparison, row, side).part.period;

	return (uint64_t)fmin(round(period * per_run(comparison->events[side])), 0x1p63);
}

static void report_growth(const struct table *table, const struct comparison *comparison,
			  const struct row *row, struct change change)
{
	const struct cell *end = table->cells.items + table->cells.count;
	const struct profile_event *event = comparison->events[SIDE_INPUT];
	struct buffer text = {0};

	for (const struct cell *cell = end - comparison->options->order.count; cell < end; cell++) {
		if (cell->kind == CELL_ID)
			text_format(&text, "%s %d ", cell->key, (int)cell->count);
		else
			text_format(&text, "%s ", cell->text);
	}
	for (int i = 0; i < 2; i++) {
		uint64_t period = period_per_run(comparison, row, i ? SIDE_INPUT : SIDE_BASELINE);

		buffer_put_string(&text, i ? " to " : "grew from ");
		if (!comparison->options->absolute)
			text_format(&text, "%.2f%%", i ? change.after : change.before);
		else if (event->in_nanoseconds)
			text_duration(&text, period);
		else
			text_decimal(&text, period, 0);
	}
	diag_over_limit("%s: %s, by %.2f points; the limit is %g and %snoise explains %.2f",
			event->name, buffer_string(&text), change.points,
			comparison->options->fail_over,
			comparison->spread_critical_value > 0 || change.cut > 0 ? "" : "sampling ",
			change.noise);
	buffer_free(&text);
}

static void put_side(struct table *table, const struct comparison *comparison,
		     const struct row *row, enum side side)
{
	const struct view_options *options = comparison->options;
	struct share share = share_of(comparison, row, side);
	const char *key = side == SIDE_BASELINE ? "baseline" : options->by_total ? "total" : "self";
	const char *title = side == SIDE_BASELINE ? "Baseline"
			    : options->by_total   ? "Total"
						  : "Self";

	table_real(table, CELL_SHARE, key, options->absolute ? NULL : title,
		   percent_of(share.part.period, share.whole.period));
	if (options->absolute)
		view_put_period(table, comparison->events[side], options,
				side == SIDE_BASELINE ? "baseline_period" : "period", title, title,
				period_per_run(comparison, row, side));
}

static void add_change(struct table *table, const struct comparison *comparison,
		       const struct row *row)
{
	struct change change = change_of(comparison, row);
	double larger = fmax(change.before, change.after);

	if (larger == 0 || (!change.over_limit && larger < comparison->options->percent_limit))
		return;
	put_side(table, comparison, row, SIDE_BASELINE);
	put_side(table, comparison, row, SIDE_INPUT);
	table_real(table, CELL_CHANGE, "change", "Change", change.points);
	table_real(table, CELL_POINTS, "noise", "Noise", change.noise);
	vector_push(&table->cells,
		    (struct cell){"verdict", "Verdict", CELL_WORD,
				  .text = change.by_inlining
						  ? "inlining"
						  : diff_verdict(change.points, change.noise,
								 change.over_limit)});
	table_count(table, "baseline_samples", NULL,
		    share_of(comparison, row, SIDE_BASELINE).part.samples);
	table_count(table, "samples", NULL, share_of(comparison, row, SIDE_INPUT).part.samples);
	rows_put_keys(&comparison->rows, row, table);
	if (change.over_limit)
		report_growth(table, comparison, row, change);
}

/* If noise can hide a growth that is over the limit, passing proves little. */
static void warn_if_undecided(const struct comparison *comparison)
{
	const char *name = comparison->events[SIDE_INPUT]->name;
	double limit = comparison->options->fail_over;

	vector_for_each(row, &comparison->rows.list) {
		struct change change = change_of(comparison, row);

		if (limit <= 0 || change.points <= limit || change.points > change.noise)
			continue;
		if (change.points > change.noise - change.cut)
			diag_warn(
				"%s: a total grew by %.2f points, but the baseline's cut stacks may "
				"hide %.2f; record a baseline with whole stacks, or compare "
				"without --children",
				name, change.points, change.cut);
		else if (change.points > sampling_margin(comparison, row))
			diag_warn("%s: a row grew by %.2f points, but the spread among the runs "
				  "explains %.2f; record more runs",
				  name, change.points, change.noise);
		else
			diag_warn("%s: a share grew by %.2f points, but with so few samples noise "
				  "explains %.2f; record for longer",
				  name, change.points, change.noise);
		return;
	}
}

static void compare(struct comparison *comparison, const struct profile *profile)
{
	const struct view_options *options = comparison->options;
	const struct profile_event *const *events = comparison->events;
	size_t tests = 0;

	set_scales(comparison);
	add_runs(comparison, SIDE_INPUT);
	add_runs(comparison, SIDE_BASELINE);
	if (options->allows_inlining)
		comparison->moves = inlining_moves(profile, events, comparison->points_per_period,
						   options->by_total);
	/* A row that is smaller than the limit cannot have grown by more, so it is not tested. */
	vector_for_each(row, &comparison->rows.list)
		tests += points_on(comparison, row, SIDE_INPUT) > options->fail_over;
	comparison->critical_value = critical_value_for(tests);
	comparison->spread_critical_value = student_critical_value(
		events[SIDE_INPUT]->runs.count + events[SIDE_BASELINE]->runs.count, tests);
	vector_for_each(row, &comparison->rows.list) {
		struct change change = change_of(comparison, row);

		/* Failures come first, so that --top does not hide them. */
		row->rank = round(1e6 * (fabs(change.points) + 1e6 * change.over_limit));
		row->second_rank = change.after;
	}
	rows_sort(&comparison->rows);
}

void diff_fill(struct table *table, const struct profile *profile,
	       const struct profile_event *event, const struct view_options *options)
{
	const struct profile_event *baseline = profile_baseline_of(profile, event);
	struct comparison comparison = {
		options,
		{event, baseline},
		.rows = {profile, &options->order, .skips_inlined = options->allows_inlining},
	};

	if (!event->sum.period)
		return;
	if (!baseline || !baseline->sum.period) {
		diag_warn("%s: the baseline has no samples of this event, so it is not compared",
			  event->name);
		return;
	}
	compare(&comparison, profile);
	vector_for_each(row, &comparison.rows.list)
		add_change(table, &comparison, row);
	if (options->has_fail_over)
		warn_if_undecided(&comparison);
	rows_free(&comparison.rows);
	vector_free(&comparison.runs);
	vector_free(&comparison.moves);
}
