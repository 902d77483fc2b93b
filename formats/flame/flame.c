/*
 * A flame graph as one HTML file: page.html, the profile as JSON, and graph.js, which draws it.
 * Text from the recording appears only inside the JSON.
 */
#include "aggregate/collector.h"
#include "aggregate/fold.h"
#include "base/date.h"
#include "base/embed.h"
#include "base/json.h"
#include "formats/format.h"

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

static void put_frame_names(struct output *output, const struct frame_names *names,
			    struct buffer *scratch)
{
	struct buffer *out = &output->buffer;

	buffer_put_string(out, ",\"labels\":[");
	vector_for_each(entry, &names->table) {
		buffer_put_byte(out, '[');
		put_item(out, entry->kind);
		put_visible(out, entry->name, scratch);
		buffer_put_byte(out, ',');
		put_visible(out, entry->dso, scratch);
		buffer_put_string(out, "],");
		output_flush_if_full(output);
	}
	json_close(out, ']');
}

/*
 * One flat list. Each stack is: how many frames it shares with the one before, how many follow,
 * their names, its samples, its period and its period in the baseline.
 */
static void put_stacks(struct output *output, const struct folded_stacks *stacks)
{
	struct buffer *out = &output->buffer;

	json_unsigned(out, "count", stacks->list.count);
	buffer_put_string(out, ",\"paths\":[");
	vector_for_each(folded, &stacks->list) {
		uint32_t shared =
			folded == stacks->list.items ? 0 : common_prefix_length(folded - 1, folded);

		output_flush_if_full(output);
		put_item(out, shared);
		put_item(out, folded->depth - shared);
		for (uint32_t i = shared; i < folded->depth; i++)
			put_item(out, folded->frames[i]);
		put_item(out, folded->samples);
		put_item(out, folded->period);
		put_item(out, folded->baseline_period);
	}
	json_close(out, ']');
}

/* Whether most threads have new names. If so, every frame under them would count as new. */
static bool threads_were_renamed(const struct profile_event *event,
				 const struct profile_event *baseline)
{
	struct map old_names = {0};
	uint64_t period = 0;

	for (size_t i = 0; i < baseline->weights.count; i++)
		map_put_number(&old_names, stack_at(baseline, i)->origin, true);
	for (size_t i = 0; i < event->weights.count; i++) {
		if (!map_get_number(&old_names, stack_at(event, i)->origin))
			period += event->weights.items[i].period;
	}
	map_free(&old_names);
	return period > event->sum.period / 2;
}

static void put_event(struct output *output, const struct profile *profile,
		      const struct frame_names *names, const struct profile_event *event,
		      struct buffer *scratch)
{
	const struct profile_event *baseline = profile_baseline_of(profile, event);
	struct folded_stacks stacks = {.without_threads =
					       baseline && threads_were_renamed(event, baseline)};
	struct buffer *out = &output->buffer;

	buffer_put_string(out, "{\"name\":");
	put_visible(out, event->name, scratch);
	json_bool(out, "time", event->in_nanoseconds);
	json_bool(out, "compared", baseline);
	scratch->size = 0;
	profile_put_caveats(scratch, event);
	json_string(out, "caveats", buffer_string(scratch));
	fold_stacks(&stacks, profile, names, event, baseline);
	put_stacks(output, &stacks);
	folded_stacks_free(&stacks);
	buffer_put_string(out, "},");
}

/* When the samples were taken, and the labels of their streams as a list of KEY=VALUE. */
static void put_origin(struct buffer *out, const struct profile *profile, struct buffer *scratch)
{
	const struct locations *locations = &profile->locations;
	struct intern seen = {0};
	char text[DATE_TEXT_SIZE];

	if (profile->span.first) {
		json_string(out, "since", date_text(profile->span.first, 0, text));
		json_string(out, "until", date_text(profile->span.last, 0, text));
	}
	for (uint32_t set = 0; set < locations->label_sets.keys.count; set++) {
		size_t count;
		const struct profile_label *labels = label_set_at(locations, set, &count);

		for (size_t i = 0; i < count; i++) {
			char *label = string_format("%s=%s", string_at(locations, labels[i].key),
						    string_at(locations, labels[i].value));

			(void)intern_add(&seen, span_of_string(label));
			free(label);
		}
	}
	for (uint32_t i = 0; i < seen.keys.count; i++) {
		buffer_put_string(out, i ? "," : ",\"labels\":[");
		put_visible(out, intern_text(&seen, i), scratch);
	}
	buffer_put_string(out, seen.keys.count ? "]" : "");
	intern_free(&seen);
}

static void write_flame(struct output *output, const struct profile *profile, void *context)
{
	const struct format_options *options = context;
	struct buffer *out = &output->buffer, scratch = {0};
	struct frame_names names;

	frame_names_build(&names, profile, options->baseline.count);
	buffer_put_string(out, flame_page);
	buffer_put_string(out, "<script type=\"application/json\" id=\"profile\">{\"title\":");
	put_visible(out, options->title ? options->title : "Flame graph", &scratch);
	put_origin(out, profile, &scratch);
	put_frame_names(output, &names, &scratch);
	buffer_put_string(out, ",\"events\":[");
	vector_for_each(event, &profile->events) {
		if ((*event)->sum.samples || !(*event)->has_readings)
			put_event(output, profile, &names, *event, &scratch);
	}
	json_close(out, ']');
	buffer_put_string(out, "}</script>\n<script>\n");
	buffer_put_string(out, flame_script);
	buffer_put_string(out, "</script>\n</body>\n</html>\n");
	buffer_free(&scratch);
	frame_names_free(&names);
}

static struct consumer *flame_create(struct session *session, struct output *output,
				     const struct format_options *options)
{
	const struct collector_options collect = {
		.profile.locations.join_clones = options->baseline.count,
		/* Addresses differ between builds, so they cannot be compared. */
		.profile.locations.split_unknown = !options->baseline.count,
		.baseline = options->baseline,
		.write = write_flame,
		.context = (void *)options,
	};

	return collector_create(session, output, &collect);
}

const struct output_format flame_output_format = {
	.name = "flame", .create = flame_create, .takes_baseline = true};
