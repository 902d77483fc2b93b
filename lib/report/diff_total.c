/* --fail-total and --absolute: an event's total for one run, in the baseline and in the input. */
#include <math.h>

#include "base/diag.h"
#include "base/text.h"
#include "report/spread.h"
#include "report/views.h"

struct total {
	struct series runs;
	double resolution; /* the error of a run that no spread among the runs would reveal */
	bool is_time;
};

/* A count of rare events, such as migrations, varies by its square root even if nothing changed. */
static struct total total_of_readings(const struct profile_event *event)
{
	bool in_ms = event->unit && !strcmp(event->unit, "msec");
	struct total total = {.is_time = event->in_nanoseconds && (in_ms || !event->unit)};

	vector_for_each(run, &event->runs)
		series_add(&total.runs, run->reading * (in_ms ? NS_PER_MS : 1));
	if (!event->unit && !total.is_time)
		total.resolution = 2 * sqrt(total.runs.mean / (double)total.runs.count);
	return total;
}

/* The periods add up to the count, except for the last one, which never ended. */
static struct total total_of_samples(const struct profile_event *event)
{
	struct total total = {.is_time = event->in_nanoseconds};

	vector_for_each(run, &event->runs)
		series_add(&total.runs, (double)run->period * profile_loss_factor(event));
	total.resolution = (double)event->sum.period / (double)event->sum.samples;
	return total;
}

static const char *describe(struct buffer *text, const struct total *total)
{
	if (total->is_time)
		text_duration(text, (uint64_t)fmin(total->runs.mean, 0x1p63));
	else
		text_format(text, "%.*f", total->runs.mean < 100 ? 2 : 0, total->runs.mean);
	return buffer_string(text);
}

static void put_total(struct table *table, const char *key, const char *title,
		      const struct total *total, const char *text)
{
	vector_push(&table->cells,
		    (struct cell){NULL, title, CELL_WORD, .text = table_keep(table, text)});
	table_count(table, key, NULL, (uint64_t)fmin(round(total->runs.mean), 0x1p63));
}

static void compare(struct table *table, const char *name, const struct total *before,
		    const struct total *after, const struct view_options *options)
{
	double critical_value = student_critical_value(before->runs.count + after->runs.count, 1);
	double growth = after->runs.mean - before->runs.mean;
	double margin = spread_margin(&before->runs, &after->runs, critical_value);
	double certain = certain_growth(&before->runs, &after->runs);

	if (certain > 0)
		margin = fmin(margin, growth - certain);
	margin = fmax(margin, before->resolution + after->resolution);

	/* From a count of zero, growth is measured against one. */
	double percent = 100 / (before->runs.mean > 0 ? before->runs.mean : 1);
	double change = fmin(growth * percent, 1e12), noise = fmin(margin * percent, 1e12);
	bool over_limit = options->has_fail_total && change > options->fail_total + ROUNDING_POINTS;
	struct buffer old = {0}, new = {0};

	put_total(table, "baseline", "Baseline", before, describe(&old, before));
	put_total(table, "input", "Per run", after, describe(&new, after));
	table_real(table, CELL_CHANGE, "change", "Change %", change);
	table_real(table, CELL_POINTS, "noise", "Noise %", noise);
	vector_push(
		&table->cells,
		(struct cell){"verdict", "Verdict", CELL_WORD,
			      .text = diff_verdict(change, noise, over_limit && change > noise)});
	table->row_count++;
	if (over_limit && change > noise)
		diag_over_limit("%s: the total grew from %s to %s, by %.2f%%; "
				"the limit is %g%% and noise explains %.2f%%",
				name, buffer_string(&old), buffer_string(&new), change,
				options->fail_total, noise);
	else if (over_limit)
		diag_warn("%s: the total grew by %.2f%%, but noise explains %.2f%%; "
			  "record more runs, or longer ones",
			  name, change, noise);
	buffer_free(&old);
	buffer_free(&new);
}

void diff_total_fill(struct table *table, const struct profile *profile,
		     const struct profile_event *event, const struct view_options *options)
{
	const struct profile_event *baseline = profile_baseline_of(profile, event);

	if (!baseline)
		return;

	bool counted = both_have_readings(baseline, event);
	bool sampled = baseline->sum.period && event->sum.period;

	/* Without samples, the total is all that there is to show. */
	if (sampled ? !options->has_fail_total && !options->absolute : !counted)
		return;

	struct total before = counted ? total_of_readings(baseline) : total_of_samples(baseline);
	struct total after = counted ? total_of_readings(event) : total_of_samples(event);

	compare(table, event->name, &before, &after, options);
}
