#include "formats/report/report.h"

#include <inttypes.h>
#include <math.h>

#include "aggregate/payloads.h"
#include "base/diag.h"
#include "base/json.h"
#include "base/short_name.h"
#include "formats/report/tables.h"

static void put_name(struct buffer *out, const char *name, enum report_style style)
{
	if (style == REPORT_MARKDOWN)
		markdown_put_code(out, name);
	else
		text_escaped(out, span_of_string(name));
}

static void put_reading(struct buffer *out, const struct profile_event *event,
			enum report_style style)
{
	if (profile_never_counted(event)) {
		buffer_put_string(out, "not counted");
		return;
	}
	text_format(out, "counted %.*f%s", event->unit ? 2 : 0, event->reading,
		    event->unit ? " " : "");
	put_name(out, event->unit ? event->unit : "", style);
	profile_put_scaling(out, event);
}

static void put_amounts(struct buffer *out, const struct profile_event *event, bool with_runs,
			const struct report_options *options)
{
	if (with_runs)
		text_format(out, "%zu recording%s, ", event->runs.count,
			    event->runs.count == 1 ? "" : "s");
	if (event->has_readings) {
		put_reading(out, event, options->style);
		if (!event->sum.samples)
			return;
		buffer_put_string(out, "; ");
	}
	text_format(out, "%" PRIu64 " %s%s", event->sum.samples, event->noun ?: "sample",
		    event->sum.samples == 1 ? "" : "s");
	if (event->noun || event->is_wall) {
		buffer_put_string(out, ", ");
		text_duration(out, event->sum.period);
		buffer_put_string(out, " in all");
	} else if (!options->view_options.hide_samples)
		text_format(out, ", period %" PRIu64 "%s", event->sum.period,
			    event->in_nanoseconds ? " ns" : "");
	profile_put_caveats(out, event);
}

static void put_heading(struct buffer *out, const struct profile *profile,
			const struct profile_event *event, const struct report_options *options)
{
	const struct profile_event *baseline = profile_baseline_of(profile, event);
	bool with_runs = baseline && baseline->runs.count + event->runs.count > 2;
	bool markdown = options->style == REPORT_MARKDOWN;
	const char *next_line = markdown ? "\n\n" : "\n# ";

	buffer_put_string(out, markdown ? "### " : "# ");
	put_name(out, event->name, options->style);
	buffer_put_string(out, markdown ? "\n\n" : ": ");
	put_amounts(out, event, with_runs, options);
	if (baseline) {
		text_format(out, "%sBaseline: ", next_line);
		put_amounts(out, baseline, with_runs, options);
	}
	if (options->view->heading && options->view_options.argument) {
		text_format(out, "%s%s ", next_line, options->view->heading);
		put_name(out, options->view_options.argument, options->style);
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
	json_unsigned(out, "lost", event->loss.samples);
	json_unsigned(out, "throttles", event->loss.throttles);
	json_unsigned(out, "throttled_ns", event->loss.throttled_ns);
	json_unsigned(out, "cut", event->cut_samples);
	if (event->noun)
		json_unsigned(out, "unpaired", event->unpaired);
	if (event->runs.count)
		json_unsigned(out, "runs", event->runs.count);
	if (profile_never_counted(event))
		buffer_put_string(out, ",\"counted\":null");
	else if (event->has_readings && isfinite(event->reading))
		text_format(out, ",\"counted\":%.17g", event->reading);
	if (event->time_enabled)
		text_format(out, ",\"running\":%.6g",
			    100 * event->time_running / event->time_enabled);
	if (event->unit)
		json_string(out, "unit", event->unit);
}

static void put_json_section(struct buffer *out, const struct profile *profile,
			     const struct profile_event *event, const struct table *total,
			     const struct table *table, const struct view *view)
{
	const struct profile_event *baseline = profile_baseline_of(profile, event);

	put_json_event(out, event);
	if (baseline) {
		json_key(out, "baseline");
		put_json_event(out, baseline);
		buffer_put_byte(out, '}');
	}
	if (view->fill_threads) {
		json_key(out, "threads");
		table_put_json(out, total);
	} else if (total->row_count) {
		json_key(out, "total");
		table_put_json_row(out, total, 0);
	}
	json_key(out, "rows");
	table_put_json(out, table);
	buffer_put_string(out, "},");
}

static void shorten_names(struct table *table)
{
	struct buffer scratch = {0};

	vector_for_each(cell, &table->cells) {
		if (cell->key && !strcmp(cell->key, "sym"))
			cell->text = table_keep(table, short_name(cell->text, &scratch));
	}
	buffer_free(&scratch);
}

static void put_tables(struct buffer *out, const struct table *total, const struct table *table,
		       enum report_style style)
{
	void (*put)(struct buffer *, const struct table *) =
		style == REPORT_TEXT ? table_put_text : table_put_markdown;

	put(out, total);
	buffer_put_string(out, total->row_count && table->row_count ? "\n" : "");
	put(out, table);
}

void report_put(struct buffer *out, const struct profile *profile,
		const struct report_options *options)
{
	bool needs_gap = false;

	if (options->style == REPORT_JSON)
		buffer_put_string(out, "{\"events\":[");
	else if (!profile->events.count)
		buffer_put_string(out, options->style == REPORT_TEXT ? "# no samples\n"
								     : "No samples.\n");
	vector_for_each(event, &profile->events) {
		struct table total = {0}, table = {0};

		if (options->view->fill_threads && !(*event)->is_wall)
			continue;
		if (options->view->fill_threads)
			options->view->fill_threads(&total, profile, *event,
						    &options->view_options);
		if (options->view->fill_total)
			options->view->fill_total(&total, profile, *event, &options->view_options);
		options->view->fill(&table, profile, *event, &options->view_options);
		if (options->top) {
			table_keep_rows(&total, options->top);
			table_keep_rows(&table, options->top);
		}
		if (options->short_names)
			shorten_names(&table);
		if (options->style == REPORT_JSON) {
			put_json_section(out, profile, *event, &total, &table, options->view);
		} else {
			buffer_put_string(out, needs_gap ? "\n" : "");
			put_heading(out, profile, *event, options);
			put_tables(out, &total, &table, options->style);
			needs_gap = total.row_count || table.row_count;
		}
		table_free(&total);
		table_free(&table);
	}
	if (options->style == REPORT_JSON) {
		json_close(out, ']');
		buffer_put_string(out, "}\n");
	}
}

bool report_check(const struct profile *profile, const struct report_options *options)
{
	return payloads_check(profile) &&
	       (!options->view->check || options->view->check(profile, &options->view_options));
}

static void warn_of_absent_labels(const struct profile *profile, const struct sort_order *order)
{
	const struct locations *locations = &profile->locations;

	for (size_t i = 0; i < order->count; i++) {
		const char *key = order->keys[i]->label;
		bool absent = key && locations->label_sets.keys.count;

		for (uint32_t set = 0; absent && set < locations->label_sets.keys.count; set++)
			absent = label_value(locations, set, key) == STRING_UNKNOWN;
		if (absent)
			diag_warn("no input has a label named %s; pcheck -v shows their labels",
				  key);
	}
}

static void write_report(struct output *output, const struct profile *profile, void *options)
{
	warn_of_absent_labels(profile, &((struct report_options *)options)->view_options.order);
	if (report_check(profile, options))
		report_put(&output->buffer, profile, options);
}

struct collector_options report_collector_options(const struct report_options *options)
{
	const struct sort_order *order = &options->view_options.order;
	struct collector_options collect = {
		.profile = options->view->needs,
		.baseline = options->baseline,
		.inlines_without_stacks = true,
		.shows_readings = true,
		.argument = options->view_options.argument,
		.write = write_report,
		.context = (void *)options,
	};

	collect.profile.locations.split_unknown = options->split_unknown;
	collect.profile.interval = options->view_options.interval;
	collect.profile.splits_wall = !options->view->joins_wall;
	for (size_t i = 0; i < order->count; i++) {
		const struct sort_key *key = order->keys[i];

		profile_options_add(&collect.profile, &key->needs);
		collect.needs_frames |= key->of_frame;
		if (key->of_payload)
			collect.profile.payload_keys[collect.profile.payload_key_count++] =
				key->name;
	}
	return collect;
}
