/*
 * Collapsed stacks: a line for each distinct stack, "thread;outermost;...;innermost period".
 */
#include "aggregate/collector.h"
#include "aggregate/fold.h"
#include "base/text.h"
#include "formats/format.h"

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

struct escaped_names {
	struct buffer text;
	VECTOR(size_t) starts; /* by frame name, and then the end */
};

static void escape_names(struct escaped_names *escaped, const struct frame_names *names)
{
	vector_for_each(entry, &names->table) {
		vector_push(&escaped->starts, escaped->text.size);
		put_name(&escaped->text, entry->name);
	}
	vector_push(&escaped->starts, escaped->text.size);
}

static void put_stacks(struct output *output, const struct folded_stacks *stacks,
		       const struct escaped_names *escaped, const char *event)
{
	struct buffer *out = &output->buffer;

	vector_for_each(folded, &stacks->list) {
		if (event)
			put_name(out, event);
		for (uint32_t i = 0; i < folded->depth; i++) {
			const size_t *start = &escaped->starts.items[folded->frames[i]];

			buffer_put(out, escaped->text.data + start[0], start[1] - start[0]);
		}
		out->data[out->size - 1] = ' ';
		text_decimal(out, folded->period, 0);
		buffer_put_byte(out, '\n');
		output_flush_if_full(output);
	}
}

static void write_folded(struct output *output, const struct profile *profile, void *context)
{
	struct frame_names names;
	struct escaped_names escaped = {0};
	size_t sampled_events = 0;

	(void)context;
	frame_names_build(&names, profile, true);
	escape_names(&escaped, &names);
	vector_for_each(event, &profile->events)
		sampled_events += (*event)->sum.samples > 0;
	vector_for_each(event, &profile->events) {
		struct folded_stacks stacks = {0};

		fold_stacks(&stacks, profile, &names, *event, NULL);
		put_stacks(output, &stacks, &escaped, sampled_events > 1 ? (*event)->name : NULL);
		folded_stacks_free(&stacks);
	}
	buffer_free(&escaped.text);
	vector_free(&escaped.starts);
	frame_names_free(&names);
}

static struct consumer *folded_create(struct session *session, struct output *output,
				      const struct format_options *options)
{
	(void)options;
	return collector_create(session, output,
				&(struct collector_options){.write = write_folded});
}

const struct output_format folded_output_format = {.name = "folded", .create = folded_create};
