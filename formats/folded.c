/*
 * Collapsed stacks: a line for each distinct stack, "thread;outermost;...;innermost period".
 */
#include "aggregate/fold.h"
#include "base/text.h"
#include "formats/aggregate.h"

/*
 * Appends a name and its semicolon. Readers split frames at semicolons, skip lines that open with
 * '#', and take a number after the last space for a second count.
 */
static void put_name(struct buffer *out, const char *name)
{
	size_t start = out->size;

	text_escaped(out, span_of_string(*name ? name : "[unnamed]"));

	uint8_t *first = out->data + start, *last = out->data + out->size - 1;

	for (uint8_t *at = first; (at = memchr(at, ';', (size_t)(last + 1 - at)));)
		*at = ':';
	while (last > first && ((*last >= '0' && *last <= '9') || *last == '.'))
		last--;
	if (*last == ' ')
		*last = '_';
	if (*first == '#' || *first == ' ')
		*first = '_';
	buffer_put_byte(out, ';');
}

struct names {
	struct buffer text;
	VECTOR(size_t) starts; /* by label, and one more */
};

static void render_names(struct names *names, const struct labels *labels)
{
	vector_for_each(label, &labels->table) {
		vector_push(&names->starts, names->text.size);
		put_name(&names->text, label->name);
	}
	vector_push(&names->starts, names->text.size);
}

static void put_paths(struct output *output, const struct paths *paths, const struct names *names,
		      const char *event)
{
	struct buffer *out = &output->buffer;

	vector_for_each(path, &paths->list) {
		if (event)
			put_name(out, event);
		for (uint32_t i = 0; i < path->depth; i++) {
			const size_t *start = &names->starts.items[path->labels[i]];

			buffer_put(out, names->text.data + start[0], start[1] - start[0]);
		}
		out->data[out->size - 1] = ' ';
		text_decimal(out, path->period, 0);
		buffer_put_byte(out, '\n');
		output_flush_if_full(output);
	}
}

static void write_folded(struct output *output, const struct profile *profile,
			 const struct format_options *options)
{
	struct labels labels;
	struct names names = {0};
	size_t sampled_events = 0;

	(void)options;
	labels_build(&labels, profile, true);
	render_names(&names, &labels);
	vector_for_each(event, &profile->events)
		sampled_events += (*event)->sum.samples > 0;
	vector_for_each(event, &profile->events) {
		struct paths paths = {0};

		paths_build(&paths, profile, &labels, *event, NULL);
		put_paths(output, &paths, &names, sampled_events > 1 ? (*event)->name : NULL);
		paths_free(&paths);
	}
	buffer_free(&names.text);
	vector_free(&names.starts);
	labels_free(&labels);
}

struct format *folded_format_create(struct session *session, struct output *output,
				    const struct format_options *options)
{
	return aggregate_create(session, output, options, (struct profile_options){0},
				write_folded);
}
