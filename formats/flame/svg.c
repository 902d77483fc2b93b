#include "formats/flame/svg.h"

#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "base/short_name.h"
#include "base/text.h"

#define WIDTH 1200
#define MARGIN 10
#define ROW 16
#define HEADING 82
#define THINNEST 1.0 /* pixels */
#define CHARACTER_WIDTH 6.7
#define CAPTION_CHARACTERS 170
#define TITLE_CHARACTERS 400

/* A frame of the graph: the sorted stacks from `first` up to `end` pass through it. */
struct box {
	size_t first, end;
	uint32_t level; /* the root's is 0 */
	double x, width;
	uint64_t samples, period, baseline_period;
};

typedef VECTOR(struct box) box_list;

struct picture {
	struct buffer *out;
	struct buffer escaped, shortened;
	const struct frame_names *names;
	struct flame_graph graph;
	box_list boxes;
	double largest_change;
};

/* Appends at most `most` characters as XML text, and an ellipsis if there were more. */
static void put_text(struct picture *picture, const char *text, size_t most)
{
	picture->escaped.size = 0;
	text_escaped(&picture->escaped, span_of_string(text));
	for (const char *at = buffer_string(&picture->escaped); *at; at++) {
		if ((*at & 0xc0) != 0x80 && !most--) {
			buffer_put_string(picture->out, "\u2026");
			return;
		}
		/* XML allows neither U+FFFE nor U+FFFF. */
		if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3)) {
			buffer_put_string(picture->out, "\ufffd");
			at += 2;
		} else if (strchr("<>&", *at)) {
			text_format(picture->out, "&#%d;", *at);
		} else {
			buffer_put_byte(picture->out, (uint8_t)*at);
		}
	}
}

static void add_stack(struct box *box, const struct folded_stack *stack)
{
	box->end++;
	box->samples += stack->samples;
	box->period += stack->period;
	box->baseline_period += stack->baseline_period;
}

static void add_children(struct picture *picture, struct box parent, double scale)
{
	const struct folded_stack *stacks = picture->graph.stacks.list.items;
	double x = parent.x;

	for (size_t at = parent.first; at < parent.end;) {
		struct box child = {at, at, parent.level + 1, .x = x};

		if (stacks[at].depth == parent.level) {
			at++;
			continue;
		}
		while (child.end < parent.end && stacks[child.end].depth > parent.level &&
		       stacks[child.end].frames[parent.level] == stacks[at].frames[parent.level])
			add_stack(&child, &stacks[child.end]);
		/* The bound matters only where periods add up past 64 bits. */
		child.width = fmin((double)child.period * scale, WIDTH);
		if (child.width >= THINNEST)
			vector_push(&picture->boxes, child);
		x += child.width;
		at = child.end;
	}
}

static double change_of(const struct picture *picture, const struct box *box)
{
	const struct box *root = picture->boxes.items;

	return percent_of(box->period, root->period) -
	       percent_of(box->baseline_period, root->baseline_period);
}

/* The boxes come level by level, so the last is one of the deepest. */
static void lay_out(struct picture *picture)
{
	struct box root = {.x = MARGIN, .width = WIDTH - 2 * MARGIN};

	vector_for_each(stack, &picture->graph.stacks.list)
		add_stack(&root, stack);
	vector_push(&picture->boxes, root);
	for (size_t i = 0; root.period && i < picture->boxes.count; i++)
		add_children(picture, picture->boxes.items[i], root.width / (double)root.period);
	picture->largest_change = 1;
	vector_for_each(box, &picture->boxes)
		picture->largest_change =
			fmax(picture->largest_change, fabs(change_of(picture, box)));
}

/* Not every viewer of SVG knows hsl(). The arguments are in degrees and percent. */
static void put_colour(struct buffer *out, double hue, double saturation, double light)
{
	double chroma = saturation / 100 * fmin(light, 100 - light);

	buffer_put_byte(out, '#');
	for (int channel = 0; channel < 3; channel++) {
		double sector = fmod(channel * 8 + hue / 30, 12);
		double part = light - chroma * fmax(-1, fmin(fmin(sector - 3, 9 - sector), 1));

		text_hex_zeros(out, (uint64_t)lround(part * 2.55), 2);
	}
}

static void put_fill(struct picture *picture, const struct box *box, const struct frame_name *name)
{
	const struct frame_style *style = &frame_styles[name->kind];
	double change = change_of(picture, box),
	       depth = sqrt(fabs(change) / picture->largest_change);
	uint64_t variation = hash_seeded(span_of_string(name->name), 0) % (style->spread + 1);

	if (picture->graph.baseline)
		put_colour(picture->out, change > 0 ? 4 : 214, 90 * fmin(1, 3 * depth),
			   90 - 22 * depth);
	else
		put_colour(picture->out, (double)(style->hue + variation), style->saturation,
			   style->light);
}

/* Scopes go before the function's own name is cut. */
static const char *without_scopes(const char *name, size_t room)
{
	for (const char *next; strlen(name) > room && (next = strstr(name, "::"));)
		name = next + 2;
	return name;
}

static void put_box(struct picture *picture, const struct box *box, unsigned bottom)
{
	static const struct frame_name all = {"all", "", FRAME_THREAD, 0};
	const struct folded_stack *stacks = picture->graph.stacks.list.items;
	const struct frame_name *name =
		box->level ? &picture->names->table.items[stacks[box->first].frames[box->level - 1]]
			   : &all;
	const char *text = short_name(name->name, &picture->shortened);
	size_t room = (size_t)fmax(0, (box->width - 6) / CHARACTER_WIDTH);
	unsigned top = bottom - (box->level + 1) * ROW;
	struct buffer *out = picture->out;

	text_format(out, "<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"", box->x,
		    top, box->width - (box->width > 3 ? 0.5 : 0), ROW - 1);
	put_fill(picture, box, name);
	buffer_put_string(out, "\"><title>");
	put_text(picture, text, TITLE_CHARACTERS);
	text_format(out, " (%" PRIu64 " samples, %.2f%%", box->samples,
		    percent_of(box->period, picture->boxes.items->period));
	if (picture->graph.baseline)
		text_format(out, ", %+.2f points", change_of(picture, box));
	buffer_put_string(out, ")</title></rect>\n");
	if (room < 3)
		return;
	text_format(out, "<text x=\"%.1f\" y=\"%u\" pointer-events=\"none\">", box->x + 3,
		    top + 11);
	text = without_scopes(text, room);
	put_text(picture, text, strlen(text) > room ? room - 1 : room);
	buffer_put_string(out, "</text>\n");
}

/* Empties `text`. */
static void put_caption(struct picture *picture, unsigned line, const char *attributes,
			struct buffer *text)
{
	text_format(picture->out, "<text x=\"%d\" y=\"%u\" %s>", MARGIN, 22 + line * ROW,
		    attributes);
	put_text(picture, buffer_string(text), CAPTION_CHARACTERS);
	buffer_put_string(picture->out, "</text>\n");
	text->size = 0;
}

static void put_totals(struct buffer *text, const struct profile_event *event)
{
	text_format(text, "%" PRIu64 " samples", event->sum.samples);
	if (event->in_nanoseconds) {
		buffer_put_string(text, ", ");
		text_duration(text, event->sum.period);
	}
}

static void put_heading(struct picture *picture, const struct profile *profile, const char *title)
{
	const struct flame_graph *graph = &picture->graph;
	struct buffer text = {0};

	buffer_put_string(&text, title);
	put_caption(picture, 0, "font-size=\"15\" font-weight=\"bold\"", &text);
	if (graph->event) {
		text_format(&text, "%s: ", graph->event->name);
		put_totals(&text, graph->event);
		profile_put_caveats(&text, graph->event);
	}
	if (graph->baseline) {
		buffer_put_string(&text, "; red grew and blue shrank since a baseline of ");
		put_totals(&text, graph->baseline);
	}
	put_caption(picture, 1, "", &text);
	flame_put_about(&text, profile);
	put_caption(picture, 2, "fill=\"#555\"", &text);
	flame_put_damage(&text, profile);
	put_caption(picture, 3, "fill=\"#a00\" font-weight=\"bold\"", &text);
	buffer_free(&text);
}

void flame_put_svg(struct output *output, const struct profile *profile,
		   const struct frame_names *names, const char *title)
{
	struct picture picture = {.out = &output->buffer, .names = names};

	vector_for_each(event, &profile->events) {
		if (!picture.graph.event && (*event)->sum.samples)
			picture.graph = flame_graph_fold(profile, names, *event);
	}
	lay_out(&picture);

	unsigned bottom = HEADING + (picture.boxes.items[picture.boxes.count - 1].level + 1) * ROW;

	text_format(picture.out,
		    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		    "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\" "
		    "fill=\"#1d1a17\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		    WIDTH, bottom + MARGIN, WIDTH, bottom + MARGIN);
	put_heading(&picture, profile, title);
	vector_for_each(box, &picture.boxes) {
		put_box(&picture, box, bottom);
		output_flush_if_full(output);
	}
	buffer_put_string(picture.out, "</svg>\n");
	folded_stacks_free(&picture.graph.stacks);
	vector_free(&picture.boxes);
	buffer_free(&picture.escaped);
	buffer_free(&picture.shortened);
}

static void write_svg(struct output *output, const struct profile *profile, void *context)
{
	const struct format_options *options = context;
	struct frame_names names;

	frame_names_build(&names, profile, options->baseline.count);
	flame_put_svg(output, profile, &names, options->title ?: FLAME_TITLE);
	frame_names_free(&names);
}

static struct consumer *svg_create(struct session *session, struct output *output,
				   const struct format_options *options)
{
	return flame_collector_create(session, output, options, write_svg);
}

const struct output_format svg_output_format = {
	.name = "svg", .create = svg_create, .takes_baseline = true};
