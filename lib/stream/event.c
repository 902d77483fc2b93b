#include "stream/event.h"

#include "stream/event_name.h"

#define FIXED_FIELDS                                                                               \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |             \
	 PERF_SAMPLE_PERIOD)
#define TRAILER_AFTER_TIME                                                                         \
	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static uint8_t place_field(struct sample_layout *layout, bool present)
{
	if (!present)
		return 0;
	layout->fixed_size += sizeof(uint64_t);
	return layout->fixed_size - sizeof(uint64_t);
}

struct sample_layout sample_layout_of(const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type;
	struct sample_layout layout = {.fixed_size = RECORD_HEADER_SIZE,
				       .variable = type & ~(uint64_t)FIXED_FIELDS};
	uint8_t identifier = place_field(&layout, type & PERF_SAMPLE_IDENTIFIER);

	layout.ip = place_field(&layout, type & PERF_SAMPLE_IP);
	layout.tid = place_field(&layout, type & PERF_SAMPLE_TID);
	layout.time = place_field(&layout, type & PERF_SAMPLE_TIME);
	layout.addr = place_field(&layout, type & PERF_SAMPLE_ADDR);
	layout.id = place_field(&layout, type & PERF_SAMPLE_ID);
	layout.stream_id = place_field(&layout, type & PERF_SAMPLE_STREAM_ID);
	layout.cpu = place_field(&layout, type & PERF_SAMPLE_CPU);
	layout.period = place_field(&layout, type & PERF_SAMPLE_PERIOD);
	layout.user_regs = (uint8_t)__builtin_popcountll(attr->sample_regs_user);
	layout.intr_regs = (uint8_t)__builtin_popcountll(attr->sample_regs_intr);
	if (identifier)
		layout.id = identifier;
	if (attr->sample_id_all) {
		layout.trailer_size =
			8 * __builtin_popcountll(type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
							 TRAILER_AFTER_TIME));
		if (layout.time)
			layout.trailer_time =
				8 + 8 * __builtin_popcountll(type & TRAILER_AFTER_TIME);
	}
	return layout;
}

struct event *event_create(struct span attr, uint32_t index)
{
	struct event *event = memory_new(struct event);

	memcpy(&event->attr, attr.data, min_u64(attr.size, sizeof(event->attr)));
	event->attr_bytes = span_of(memory_copy(attr), attr.size);
	event->layout = sample_layout_of(&event->attr);
	event->index = index;
	event->name = event_name_from_attr(&event->attr);
	event->name_is_derived = true;
	event->scale = 1;
	event->branch_counters = event->attr.branch_sample_type & BRANCH_COUNTERS;
	return event;
}

void event_destroy(struct event *event)
{
	if (!event)
		return;
	free((void *)event->attr_bytes.data);
	vector_free(&event->ids);
	free(event->name);
	free(event->unit);
	free(event);
}

void event_rename(struct event *event, struct span name)
{
	if (!name.size)
		return;
	event->name_is_derived = false;
	if (span_equal(name, span_of_string(event->name)))
		return;
	free(event->name);
	event->name = memory_copy(name);
}

void event_put_attr(struct buffer *out, const struct event *event, uint32_t size)
{
	uint8_t *attr = memset(buffer_extend(out, size), 0, size);

	memcpy(attr, event->attr_bytes.data, min_u64(event->attr_bytes.size, size));
	store_u32(attr + offsetof(struct perf_event_attr, size), size);
}
