/*
 * A flame graph as one HTML file: page.html, a still graph, the profile as JSON, and the scripts
 * that replace the still graph by a live one. Text from the recording is escaped for the picture or
 * for the JSON, and the scripts never take it as markup.
 */
#include "base/embed.h"
#include "base/json.h"
#include "base/short_name.h"
#include "formats/flame/svg.h"

EMBED_FILE(flame_page, "formats/flame/page.html");
EMBED_FILE(flame_model, "formats/flame/model.js");
EMBED_FILE(flame_drawing, "formats/flame/graph.js");
EMBED_FILE(flame_functions, "formats/flame/functions.js");
EMBED_FILE(flame_controls, "formats/flame/page.js");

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
	struct buffer *out = &output->buffer, shortened = {0};

	buffer_put_string(out, ",\"kinds\":[");
	for (const struct frame_style *style = frame_styles;
	     style < frame_styles + frame_style_count; style++)
		text_format(out, "[\"%s\",%u,%u,%u,%u],", style->name, style->hue, style->spread,
			    style->saturation, style->light);
	json_close(out, ']');
	buffer_put_string(out, ",\"frames\":[");
	vector_for_each(entry, &names->table) {
		buffer_put_byte(out, '[');
		put_item(out, entry->kind);
		put_visible(out, entry->name, scratch);
		buffer_put_byte(out, ',');
		put_visible(out, entry->dso, scratch);
		if (strcmp(short_name(entry->name, &shortened), entry->name) != 0) {
			buffer_put_byte(out, ',');
			put_visible(out, short_name(entry->name, &shortened), scratch);
		}
		buffer_put_string(out, "],");
		output_flush_if_full(output);
	}
	json_close(out, ']');
	buffer_free(&shortened);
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

static void put_event(struct output *output, const struct profile *profile,
		      const struct frame_names *names, const struct profile_event *event,
		      struct buffer *scratch)
{
	struct flame_graph graph = flame_graph_fold(profile, names, event);
	struct buffer *out = &output->buffer;

	buffer_put_string(out, "{\"name\":");
	put_visible(out, event->name, scratch);
	json_bool(out, "time", event->in_nanoseconds);
	json_bool(out, "compared", graph.baseline);
	json_unsigned(out, "baselineSamples", graph.baseline ? graph.baseline->sum.samples : 0);
	scratch->size = 0;
	profile_put_caveats(scratch, event);
	json_string(out, "caveats", buffer_string(scratch));
	put_stacks(output, &graph.stacks);
	folded_stacks_free(&graph.stacks);
	buffer_put_string(out, "},");
}

static void put_caption(struct buffer *out, const char *key, const struct profile *profile,
			void (*put)(struct buffer *, const struct profile *),
			struct buffer *scratch)
{
	struct buffer text = {0};

	put(&text, profile);
	json_key(out, key);
	put_visible(out, buffer_string(&text), scratch);
	buffer_free(&text);
}

static void write_flame(struct output *output, const struct profile *profile, void *context)
{
	const struct format_options *options = context;
	struct buffer *out = &output->buffer, scratch = {0};
	const char *title = options->title ?: FLAME_TITLE;
	struct frame_names names;

	frame_names_build(&names, profile, options->baseline.count);
	buffer_put_string(out, flame_page);
	buffer_put_string(out, "<div id=\"still\">\n");
	flame_put_svg(output, profile, &names, title);
	buffer_put_string(out, "</div>\n");
	buffer_put_string(out, "<script type=\"application/json\" id=\"profile\">{\"title\":");
	put_visible(out, title, &scratch);
	put_caption(out, "about", profile, flame_put_about, &scratch);
	put_caption(out, "damage", profile, flame_put_damage, &scratch);
	put_frame_names(output, &names, &scratch);
	buffer_put_string(out, ",\"events\":[");
	vector_for_each(event, &profile->events) {
		if ((*event)->sum.samples || !(*event)->has_readings)
			put_event(output, profile, &names, *event, &scratch);
	}
	json_close(out, ']');
	text_format(out, "}</script>\n<script>\n%s%s%s%s</script>\n</body>\n</html>\n", flame_model,
		    flame_drawing, flame_functions, flame_controls);
	buffer_free(&scratch);
	frame_names_free(&names);
}

static struct consumer *flame_create(struct session *session, struct output *output,
				     const struct format_options *options)
{
	return flame_collector_create(session, output, options, write_flame);
}

const struct output_format flame_output_format = {
	.name = "flame", .create = flame_create, .takes_baseline = true};
