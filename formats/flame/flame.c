/*
 * A flame graph as one HTML file: page.html, the profile as JSON, and graph.js, which draws it.
 * Text from the recording appears only inside the JSON.
 */
#include "aggregate/fold.h"
#include "base/embed.h"
#include "base/json.h"
#include "formats/aggregate.h"

EMBED_FILE(flame_page, "formats/flame/page.html");
EMBED_FILE(flame_script, "formats/flame/graph.js");

static void put_item(struct buffer *out, uint64_t number)
{
	text_decimal(out, number, 0);
	buffer_put_byte(out, ',');
}

/* The page shows names as the other formats print them, so they are escaped twice. */
static void put_visible(struct buffer *out, const char *text, struct buffer *scratch)
{
	scratch->size = 0;
	text_escaped(scratch, span_of_string(text));
	text_json(out, buffer_span(scratch));
}

static void put_labels(struct output *output, const struct labels *labels, struct buffer *scratch)
{
	struct buffer *out = &output->buffer;

	buffer_put_string(out, ",\"labels\":[");
	vector_for_each(label, &labels->table) {
		buffer_put_byte(out, '[');
		put_item(out, label->kind);
		put_visible(out, label->name, scratch);
		buffer_put_byte(out, ',');
		put_visible(out, label->dso, scratch);
		buffer_put_string(out, "],");
		output_flush_if_full(output);
	}
	json_close(out, ']');
}

/*
 * One flat list. Each path is: how many labels it shares with the one before, how many follow,
 * those labels, its samples, its period and its period in the baseline.
 */
static void put_paths(struct output *output, const struct paths *paths)
{
	struct buffer *out = &output->buffer;

	json_unsigned(out, "count", paths->list.count);
	buffer_put_string(out, ",\"paths\":[");
	vector_for_each(path, &paths->list) {
		uint32_t shared = path == paths->list.items ? 0 : paths_shared(path - 1, path);

		output_flush_if_full(output);
		put_item(out, shared);
		put_item(out, path->depth - shared);
		for (uint32_t i = shared; i < path->depth; i++)
			put_item(out, path->labels[i]);
		put_item(out, path->samples);
		put_item(out, path->period);
		put_item(out, path->baseline_period);
	}
	json_close(out, ']');
}

/* If so, every frame under the thread's name would count as new. */
static bool was_renamed(const struct profile_event *event, const struct profile_event *baseline)
{
	struct map old_names = {0};
	uint64_t period = 0;

	for (size_t i = 0; i < baseline->weights.count; i++)
		map_put_number(&old_names, stack_at(baseline, i)->context, true);
	for (size_t i = 0; i < event->weights.count; i++) {
		if (!map_get_number(&old_names, stack_at(event, i)->context))
			period += event->weights.items[i].period;
	}
	map_free(&old_names);
	return period > event->sum.period / 2;
}

static void put_event(struct output *output, const struct profile *profile,
		      const struct labels *labels, const struct profile_event *event,
		      struct buffer *scratch)
{
	const struct profile_event *baseline = profile_baseline_of(profile, event);
	struct paths paths = {.without_threads = baseline && was_renamed(event, baseline)};
	struct buffer *out = &output->buffer;

	buffer_put_string(out, "{\"name\":");
	put_visible(out, event->name, scratch);
	json_bool(out, "time", event->in_nanoseconds);
	json_bool(out, "compared", baseline);
	scratch->size = 0;
	profile_put_caveats(scratch, event);
	json_string(out, "caveats", buffer_string(scratch));
	paths_build(&paths, profile, labels, event, baseline);
	put_paths(output, &paths);
	paths_free(&paths);
	buffer_put_string(out, "},");
}

static void write_flame(struct output *output, const struct profile *profile,
			const struct format_options *options)
{
	struct buffer *out = &output->buffer, scratch = {0};
	struct labels labels;

	labels_build(&labels, profile, options->baseline);
	buffer_put_string(out, flame_page);
	buffer_put_string(out, "<script type=\"application/json\" id=\"profile\">{\"title\":");
	put_visible(out, options->title ? options->title : "Flame graph", &scratch);
	put_labels(output, &labels, &scratch);
	buffer_put_string(out, ",\"events\":[");
	vector_for_each(event, &profile->events) {
		if ((*event)->sum.samples || !(*event)->has_readings)
			put_event(output, profile, &labels, *event, &scratch);
	}
	json_close(out, ']');
	buffer_put_string(out, "}</script>\n<script>\n");
	buffer_put_string(out, flame_script);
	buffer_put_string(out, "</script>\n</body>\n</html>\n");
	buffer_free(&scratch);
	labels_free(&labels);
}

struct format *flame_format_create(struct session *session, struct output *output,
				   const struct format_options *options)
{
	struct profile_options detail = {.locations.join_clones = options->baseline};

	return aggregate_create(session, output, options, detail, write_flame);
}
