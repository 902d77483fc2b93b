#include "stream/feature.h"

#include "stream/event.h"

bool feature_parse(const struct record *record, uint64_t *id, struct span *contents)
{
	struct cursor body = record_body(record);

	*id = cursor_u64(&body);
	*contents = cursor_rest(&body);
	return !body.failed;
}

struct span feature_read_string(struct cursor *cursor)
{
	return cursor_text(cursor, cursor_u32(cursor));
}

void feature_put_string(struct buffer *out, struct span text)
{
	size_t padded = round_up_8(text.size + 1);

	buffer_put_u32(out, (uint32_t)padded);
	buffer_put_span(out, text);
	buffer_fill(out, 0, padded - text.size);
}

/* Every attr is cut to the size that all versions of perf take; the ATTR records have the rest. */
void feature_put_event_desc(struct buffer *out, struct event *const *events, size_t count)
{
	buffer_put_u32(out, (uint32_t)count);
	buffer_put_u32(out, ATTR_PORTABLE_SIZE);
	for (size_t i = 0; i < count; i++) {
		const struct event *event = events[i];

		event_put_attr(out, event, ATTR_PORTABLE_SIZE);
		buffer_put_u32(out, (uint32_t)event->ids.count);
		feature_put_string(out, span_of_string(event->name));
		buffer_put(out, event->ids.items, event->ids.count * sizeof(uint64_t));
	}
}

void feature_put_group_desc(struct buffer *out, struct event *const *events, size_t count)
{
	size_t start = out->size;
	uint32_t groups = 0;

	buffer_put_u32(out, 0);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && events[end]->leader == events[first];)
			end++;
		if (end - first == 1)
			continue;
		feature_put_string(out, span_of_string("{anon_group}"));
		buffer_put_u32(out, (uint32_t)first);
		buffer_put_u32(out, (uint32_t)(end - first));
		groups++;
	}
	store_u32(out->data + start, groups);
	if (!groups)
		out->size = start;
}

struct event_desc_reader event_desc_open(struct span contents)
{
	struct event_desc_reader reader = {.contents = cursor_over(contents)};

	reader.left = cursor_u32(&reader.contents);
	reader.attr_size = cursor_u32(&reader.contents);
	return reader;
}

bool event_desc_next(struct event_desc_reader *reader, struct event_desc *event)
{
	struct cursor *contents = &reader->contents;

	if (!reader->left)
		return false;
	reader->left--;
	event->attr = cursor_bytes(contents, reader->attr_size);

	uint32_t id_count = cursor_u32(contents);

	event->name = feature_read_string(contents);
	event->ids = cursor_over(cursor_array(contents, id_count, sizeof(uint64_t)));
	return !contents->failed;
}
