#include "stream/read/check.h"

/* Moves over the body's contents, without their padding. */
static void skip_contents(struct cursor *body, uint32_t type)
{
	const struct record_type_info *info = record_type_info(type);

	if (type == PERF_RECORD_TEXT_POKE) {
		cursor_skip(body, sizeof(uint64_t));

		uint64_t old_size = cursor_u16(body);

		cursor_skip(body, old_size + cursor_u16(body));
	} else if (info->item_size) {
		cursor_skip(body, info->size - sizeof(uint64_t));
		cursor_array(body, cursor_u64(body), info->item_size);
	} else {
		cursor_skip(body, info->size);
	}
	if (info->has_string)
		cursor_string(body);
}

bool record_is_well_formed(const struct record *record)
{
	struct cursor body = record_body(record);
	struct sample sample;

	if (record->type == PERF_RECORD_SAMPLE)
		return sample_parse(record, &sample);
	skip_contents(&body, record->type);
	if (record->event)
		cursor_skip(&body, record->event->layout.trailer_size);
	return !body.failed;
}

uint32_t record_body_end(const struct record *record)
{
	struct cursor body = record_body(record);

	if (!record_type_info(record->type)->size || record->type == PERF_RECORD_READ)
		return 0;
	skip_contents(&body, record->type);
	return body.failed ? 0 : (uint32_t)round_up_8((size_t)(body.at - record->data));
}

bool extended_sample_is_plain(const struct event *event, struct span bytes)
{
	struct record record;
	struct sample sample;

	record_point_at(&record, bytes.data, (uint32_t)bytes.size, event);
	return sample_parse(&record, &sample) && !callchain_is_deferred(sample.callchain);
}
