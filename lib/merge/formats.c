#include "merge/formats.h"

#include "base/text.h"

/* A payload has 16 bits for its format's number, and the kernel counts up from the bottom. */
#define HIGHEST_NUMBER 0xfff0

static void renumber(struct format_union *formats, struct tracing_format *format)
{
	const uint8_t *end = format->text.data + format->text.size;
	const uint8_t *line =
		memmem(format->text.data, format->text.size, "\nID: ", strlen("\nID: "));
	const uint8_t *rest = line ? memchr(line + 1, '\n', (size_t)(end - line - 1)) : NULL;
	struct buffer text = {0};

	if (!rest)
		return;
	for (format->id = HIGHEST_NUMBER;
	     format->id > 1 && map_get_number(&formats->by_number, format->id);)
		format->id--;
	buffer_put(&text, format->text.data, (size_t)(line - format->text.data));
	text_format(&text, "\nID: %llu", (unsigned long long)format->id);
	buffer_put(&text, rest, (size_t)(end - rest));
	format->text = span_of(arena_copy(&formats->texts, buffer_span(&text)), text.size);
	buffer_free(&text);
}

static void keep_longer(struct span *kept, struct span other)
{
	if (other.size > kept->size)
		*kept = other;
}

void format_union_add(struct format_union *formats, struct span blob, struct map *renumbered)
{
	struct tracing_data *merged = &formats->merged, tracing;

	if (!tracing_parse(blob, &tracing)) {
		tracing_free(&tracing);
		return;
	}
	if (!formats->started) {
		*merged = tracing;
		merged->formats.items = NULL;
		merged->formats.count = merged->formats.capacity = 0;
		formats->started = true;
	}
	/* The kernel only ever adds to these. */
	keep_longer(&merged->printk_formats, tracing.printk_formats);
	keep_longer(&merged->command_lines, tracing.command_lines);
	vector_for_each(format, &tracing.formats) {
		uint64_t number = format->id,
			 position = map_get_number(&formats->by_number, number);
		const struct tracing_format *holder =
			position ? &merged->formats.items[position - 1] : NULL;

		if (holder && span_equal(holder->text, format->text) &&
		    span_equal(holder->system, format->system))
			continue;
		if (holder) {
			renumber(formats, format);
			map_put_number(renumbered, number, format->id);
		}
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a push makes its own room */
		vector_push(&merged->formats, *format);
		map_put_number(&formats->by_number, format->id, merged->formats.count);
	}
	tracing_free(&tracing);
}

void format_union_finish(struct format_union *formats, struct buffer *blob)
{
	if (formats->started)
		tracing_serialize(&formats->merged, blob);
	tracing_free(&formats->merged);
	map_free(&formats->by_number);
	arena_free(&formats->texts);
}
