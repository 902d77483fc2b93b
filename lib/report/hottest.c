/* The views whose rows are the user's sort keys: the hottest, and the changes from a baseline. */
#include <math.h>

#include "base/diag.h"
#include "base/text.h"
#include "report/significance.h"
#include "report/views.h"

struct ranked {
	const struct row *row;
	double rank, second_rank;
};

struct ranking {
	const struct locations *locations;
	const struct sort_keys *keys;
	VECTOR(struct ranked) list;
};

static bool is_id(enum sort_key key)
{
	return key == SORT_PID || key == SORT_TID || key == SORT_CPU;
}

static int compare_values(const struct locations *locations, enum sort_key key, uint64_t a,
			  uint64_t b)
{
	unsigned shift = key == SORT_SRCLINE ? 32 : 0;

	if (!is_id(key) && a >> shift != b >> shift)
		return strcmp(string_at(locations, (uint32_t)(a >> shift)),
			      string_at(locations, (uint32_t)(b >> shift)));
	return (a > b) - (a < b);
}

static int compare_ranked(const void *left, const void *right, void *context)
{
	const struct ranked *a = left, *b = right;
	const struct ranking *ranking = context;
	int order = 0;

	if (a->rank != b->rank)
		return a->rank < b->rank ? 1 : -1;
	if (a->second_rank != b->second_rank)
		return a->second_rank < b->second_rank ? 1 : -1;
	for (size_t i = 0; !order && i < ranking->keys->count; i++)
		order = compare_values(ranking->locations, ranking->keys->keys[i],
				       a->row->values[i], b->row->values[i]);
	return order;
}

static void sort_ranking(struct ranking *ranking)
{
	if (ranking->list.count)
		qsort_r(ranking->list.items, ranking->list.count, sizeof(struct ranked),
			compare_ranked, ranking);
}

static struct cell key_cell(struct table *table, const struct locations *locations,
			    enum sort_key key, uint64_t value)
{
	struct cell cell = {sort_key_name(key), sort_key_title(key), CELL_NAME, .count = value};

	if (is_id(key))
		cell.kind = CELL_ID;
	else if (key == SORT_SRCLINE && value)
		cell.text = table_keep_line(table, string_at(locations, (uint32_t)(value >> 32)),
					    (uint32_t)value);
	else
		cell.text = string_at(locations, (uint32_t)value);
	return cell;
}

static void end_row(struct table *table, const struct ranking *ranking, const struct row *row)
{
	for (size_t i = 0; i < ranking->keys->count; i++)
		vector_push(&table->cells, key_cell(table, ranking->locations,
						    ranking->keys->keys[i], row->values[i]));
	table->row_count++;
}

void view_hottest(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	struct rows rows = {.keys = options->keys};
	struct ranking ranking = {.locations = &profile->locations, .keys = &options->keys};
	uint64_t whole = event->sum.period;

	rows_add(&rows, profile, event, SIDE_INPUT);
	vector_for_each(row, &rows.list) {
		double self = percent_of(row->self->period, whole);
		double total = percent_of(row->total->period, whole);
		struct ranked entry = {row, options->by_total ? total : self,
				       options->by_total ? self : total};

		if (entry.rank >= options->percent_limit)
			vector_push(&ranking.list, entry);
	}
	sort_ranking(&ranking);
	vector_for_each(entry, &ranking.list) {
		const struct weight *self = entry->row->self, *total = entry->row->total;

		table_real(table, CELL_SHARE, "self", "Self", percent_of(self->period, whole));
		if (!options->hide_total)
			table_real(table, CELL_SHARE, "total", "Total",
				   percent_of(total->period, whole));
		if (!options->hide_samples)
			table_count(table, "samples", "Samples", self->samples);
		table_count(table, "period", NULL, self->period);
		if (!options->hide_total)
			table_count(table, "total_period", NULL, total->period);
		end_row(table, &ranking, entry->row);
	}
	vector_free(&ranking.list);
	rows_free(&rows);
}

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
		.noise = noise_bound(share_of(comparison, row, SIDE_BASELINE),
				     share_of(comparison, row, SIDE_INPUT),
				     comparison->critical_value),
	};

	change.points = change.after - change.before;
	/* The margin keeps rounding from making a growth of exactly the limit exceed it. */
	change.over_limit = comparison->options->gate && change.points > change.noise &&
			    change.points > comparison->options->fail_over + 1e-9;
	return change;
}

/* Only a row that is now larger than the limit can have grown by more, so only those are tests. */
static size_t count_tests(const struct comparison *comparison, const struct rows *rows)
{
	size_t tests = 0;

	vector_for_each(row, &rows->list)
		tests += percent_on(comparison, row, SIDE_INPUT) > comparison->options->fail_over;
	return tests;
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

	for (const struct cell *cell = end - comparison->options->keys.count; cell < end; cell++) {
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

static void add_change(struct table *table, const struct ranking *ranking,
		       const struct comparison *comparison, const struct row *row)
{
	struct change change = change_of(comparison, row);
	bool by_total = comparison->options->by_total;

	if (!change.over_limit &&
	    fmax(change.before, change.after) < comparison->options->percent_limit)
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
	end_row(table, ranking, row);
	if (change.over_limit)
		report_growth(table, comparison, change);
}

/* A pass means little if the recordings are too short to show a growth of the limit's size. */
static void warn_if_blind(const struct comparison *comparison, const struct ranking *ranking)
{
	double limit = comparison->options->fail_over;

	vector_for_each(entry, &ranking->list) {
		struct change change = change_of(comparison, entry->row);

		if (limit > 0 && change.points > limit && change.points <= change.noise) {
			diag_warn("%s: a share grew by %.2f points, but with so few samples noise "
				  "explains %.2f; record for longer",
				  comparison->events[SIDE_INPUT]->name, change.points,
				  change.noise);
			return;
		}
	}
}

void view_changes(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options)
{
	struct comparison comparison = {options, {event, profile_baseline_of(profile, event)}, 0};
	struct rows rows = {.keys = options->keys};
	struct ranking ranking = {.locations = &profile->locations, .keys = &options->keys};

	if (!event->sum.period)
		return;
	if (!comparison.events[SIDE_BASELINE]) {
		diag_warn("%s: the baseline has no samples of this event, so it is not compared",
			  event->name);
		return;
	}
	rows_add(&rows, profile, event, SIDE_INPUT);
	rows_add(&rows, profile, comparison.events[SIDE_BASELINE], SIDE_BASELINE);
	comparison.critical_value = noise_critical_value(count_tests(&comparison, &rows));
	vector_for_each(row, &rows.list) {
		struct change change = change_of(&comparison, row);
		/* Failures come first, where no limit on the rows hides them. */
		double rank = round(1e6 * (fabs(change.points) + 100 * change.over_limit));

		if (change.before > 0 || change.after > 0)
			vector_push(&ranking.list, (struct ranked){row, rank, change.after});
	}
	sort_ranking(&ranking);
	vector_for_each(entry, &ranking.list)
		add_change(table, &ranking, &comparison, entry->row);
	if (options->gate)
		warn_if_blind(&comparison, &ranking);
	vector_free(&ranking.list);
	rows_free(&rows);
}
