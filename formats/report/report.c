#include "formats/report/report.h"

#include <inttypes.h>
#include <math.h>

#include "base/diag.h"
#include "base/json.h"

#define SUGGESTIONS 3
/* Beyond this share of nameless samples on one side only, a comparison misleads. */
#define SUSPECT_UNKNOWN_POINTS 20

struct profile_options report_tally_options(const struct report_options *options)
{
	const struct sort_keys *keys = &options->view.keys;

	return (struct profile_options){
		.locations.lines = options->view.annotate || sort_keys_have(keys, SORT_SRCLINE),
		.locations.join_clones = options->has_baseline,
		.ip_only = options->view.hide_total,
		.always_inlines = true,
		.by_pid = sort_keys_have(keys, SORT_PID),
		.by_tid = sort_keys_have(keys, SORT_TID),
		.by_cpu = sort_keys_have(keys, SORT_CPU),
	};
}

static void report_missing_symbol(const struct locations *locations, const char *symbol)
{
	struct buffer hint = {0};
	unsigned found = 0;

	for (uint32_t i = 0; i < locations->functions.keys.count && found < SUGGESTIONS; i++) {
		const char *name = string_at(locations, function_at(locations, i)->name);

		if (strcasestr(name, symbol))
			text_format(&hint, "%s%.200s", found++ ? " or " : "did you mean ", name);
	}
	diag_fail("no sample is in a function named %s; %s%s", symbol,
		  found ? buffer_string(&hint)
			: "see the names with --sort sym, and add --inline for inlined ones",
		  found ? "?" : "");
	buffer_free(&hint);
}

static bool check_symbol(const struct locations *locations, const char *symbol, bool needs_lines)
{
	uint32_t name = intern_find(&locations->strings, span_of_string(symbol));
	bool found = false;

	for (uint32_t i = 0; i < locations->table.keys.count; i++) {
		const struct location *location = location_at(locations, i);

		for (uint32_t j = 0; j < location->level_count; j++) {
			if (function_at(locations, location->levels[j].function)->name != name)
				continue;
			if (!needs_lines || location->levels[j].file)
				return true;
			found = true;
		}
	}
	if (found)
		diag_fail("%s has no source lines; build it with -g, or install its debug file",
			  symbol);
	else
		report_missing_symbol(locations, symbol);
	return false;
}

static bool check_call_chains(const struct profile *profile)
{
	vector_for_each(event, &profile->events) {
		if ((*event)->has_call_chains)
			return true;
	}
	diag_fail("the recording has no call chains, so callers are unknown; record with -g");
	return false;
}

static double unknown_percent(const struct profile *profile, const struct profile_event *event)
{
	const struct locations *locations = &profile->locations;
	uint64_t period = 0;

	for (size_t i = 0; i < event->weights.count; i++) {
		const struct location *innermost =
			location_at(locations, stack_at(event, i)->locations[0]);

		if (function_at(locations, innermost->levels[0].function)->name == STRING_UNKNOWN)
			period += event->weights.items[i].period;
	}
	return percent_of(period, event->sum.period);
}

/* The usual cause: the baseline's binary has been rebuilt since. */
static void warn_of_nameless_baseline(const struct profile *profile)
{
	vector_for_each(event, &profile->events) {
		const struct profile_event *baseline = profile_baseline_of(profile, *event);
		double unknown = baseline ? unknown_percent(profile, baseline) : 0;

		if (unknown > unknown_percent(profile, *event) + SUSPECT_UNKNOWN_POINTS)
			diag_warn(
				"%s: %.0f%% of the baseline has no names, so functions only seem to grow; "
				"record a baseline through pinject --symbols",
				(*event)->name, unknown);
	}
}

bool report_is_possible(const struct profile *profile, const struct report_options *options)
{
	const struct view_options *asked = &options->view;

	/* An input that could not be read has been reported, and explains the rest. */
	if (diag_status() == STATUS_FAILED &&
	    (!profile->events.count || (options->has_baseline && !profile->baseline.count)))
		return false;
	if (asked->callers)
		return check_symbol(&profile->locations, asked->callers, false) &&
		       check_call_chains(profile);
	if (asked->annotate)
		return check_symbol(&profile->locations, asked->annotate, true);
	if (!options->has_baseline)
		return true;
	warn_of_nameless_baseline(profile);
	return profile_check_comparable(profile);
}

static view *view_of(const struct report_options *options)
{
	if (options->view.callers)
		return view_callers;
	if (options->view.annotate)
		return view_lines;
	return options->has_baseline ? view_changes : view_hottest;
}

static void put_name(struct buffer *out, const char *name, enum report_style style)
{
	if (style == REPORT_MARKDOWN)
		markdown_put_code(out, name);
	else
		text_escaped(out, span_of_string(name));
}

static void put_amounts(struct buffer *out, const struct profile_event *event,
			const struct report_options *options)
{
	if (event->has_readings) {
		text_format(out, "counted %.*f%s", event->unit ? 2 : 0, event->reading,
			    event->unit ? " " : "");
		put_name(out, event->unit ? event->unit : "", options->style);
		if (!event->sum.samples)
			return;
		buffer_put_string(out, "; ");
	}
	text_format(out, "%" PRIu64 " sample%s", event->sum.samples,
		    event->sum.samples == 1 ? "" : "s");
	if (!options->view.hide_samples)
		text_format(out, ", period %" PRIu64 "%s", event->sum.period,
			    event->in_nanoseconds ? " ns" : "");
	profile_put_caveats(out, event);
}

static void put_heading(struct buffer *out, const struct profile *profile,
			const struct profile_event *event, const struct report_options *options)
{
	const struct profile_event *baseline = profile_baseline_of(profile, event);
	const char *symbol = options->view.callers ? options->view.callers : options->view.annotate;
	bool markdown = options->style == REPORT_MARKDOWN;
	const char *next_line = markdown ? "\n\n" : "\n# ";

	buffer_put_string(out, markdown ? "### " : "# ");
	put_name(out, event->name, options->style);
	buffer_put_string(out, markdown ? "\n\n" : ": ");
	put_amounts(out, event, options);
	if (baseline) {
		text_format(out, "%sBaseline: ", next_line);
		put_amounts(out, baseline, options);
	}
	if (symbol) {
		text_format(out, "%s%s of ", next_line,
			    options->view.callers ? "Callers" : "Lines");
		put_name(out, symbol, options->style);
	}
	buffer_put_string(out, markdown ? "\n\n" : "\n");
}

/* Leaves the object open. */
static void put_json_event(struct buffer *out, const struct profile_event *event)
{
	buffer_put_string(out, "{\"event\":");
	text_json(out, span_of_string(event->name));
	json_unsigned(out, "samples", event->sum.samples);
	json_unsigned(out, "period", event->sum.period);
	json_unsigned(out, "lost", event->lost_samples);
	json_unsigned(out, "throttles", event->throttles);
	json_unsigned(out, "throttled_ns", event->throttled_ns);
	json_unsigned(out, "cut", event->cut_samples);
	if (event->has_readings && isfinite(event->reading))
		text_format(out, ",\"counted\":%.17g", event->reading);
	if (event->unit)
		json_string(out, "unit", event->unit);
}

static void put_json_section(struct buffer *out, const struct profile *profile,
			     const struct profile_event *event, const struct table *table,
			     size_t rows)
{
	const struct profile_event *baseline = profile_baseline_of(profile, event);

	put_json_event(out, event);
	if (baseline) {
		json_key(out, "baseline");
		put_json_event(out, baseline);
		buffer_put_byte(out, '}');
	}
	json_key(out, "rows");
	table_put_json(out, table, rows);
	buffer_put_string(out, "},");
}

void report_put(struct buffer *out, const struct profile *profile,
		const struct report_options *options)
{
	size_t rows = options->top ? options->top : SIZE_MAX;
	bool needs_gap = false;

	if (options->style == REPORT_JSON)
		buffer_put_string(out, "{\"events\":[");
	else if (!profile->events.count)
		buffer_put_string(out, options->style == REPORT_TEXT ? "# no samples\n"
								     : "No samples.\n");
	vector_for_each(event, &profile->events) {
		struct table table = {0};

		view_of(options)(&table, profile, *event, &options->view);
		if (options->style == REPORT_JSON) {
			put_json_section(out, profile, *event, &table, rows);
		} else {
			buffer_put_string(out, needs_gap ? "\n" : "");
			put_heading(out, profile, *event, options);
			(options->style == REPORT_TEXT ? table_put_text
						       : table_put_markdown)(out, &table, rows);
			needs_gap = table.row_count;
		}
		table_free(&table);
	}
	if (options->style == REPORT_JSON) {
		json_close(out, ']');
		buffer_put_string(out, "}\n");
	}
}
