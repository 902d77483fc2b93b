#include "stream/header.h"

#include "stream/bounds.h"
#include "stream/feature.h"
#include "stream/sideband.h"
#include "stream/tracing.h"

void header_free(struct stream_header *header)
{
	vector_for_each(event, &header->events)
		event_destroy(*event);
	vector_free(&header->events);
	map_free(&header->events_by_id);
	for (size_t id = 0; id < FEATURE_COUNT; id++)
		free((void *)header->features[id].data);
	free((void *)header->tracing_data.data);
	free(header->hostname);
	free(header->os_release);
	free(header->arch);
	free(header->boot_id);
	for (size_t i = 0; i < STREAM_CLOCK_COUNT; i++)
		vector_free(&header->clocks[i]);
	labels_free(&header->labels);
	vector_for_each(writer, &header->writers)
		free(*writer);
	vector_free(&header->writers);
	*header = (struct stream_header){0};
}

static void replace_text(char **field, struct span text)
{
	free(*field);
	*field = text.size ? memory_copy(text) : NULL;
}

static void replace_bytes(struct span *field, struct span bytes)
{
	free((void *)field->data);
	*field = span_of(memory_copy(bytes), bytes.size);
}

/* All events must have their ids at the same offsets as the first. */
static void locate_ids(struct stream_header *header, const struct event *first)
{
	header->sample_id_offset = first->layout.id;
	if (!first->attr.sample_id_all)
		return;
	if (event_has(first, PERF_SAMPLE_IDENTIFIER))
		header->trailer_id_offset = 8;
	else if (event_has(first, PERF_SAMPLE_ID))
		header->trailer_id_offset = 8 + 8 * event_has(first, PERF_SAMPLE_STREAM_ID) +
					    8 * event_has(first, PERF_SAMPLE_CPU);
}

static enum header_result apply_attr(struct stream_header *header, const struct record *record)
{
	struct span attr;
	struct cursor body;
	struct event *event =
		header->events.count ? header->events.items[header->events.count - 1] : NULL;

	if (!attr_parse(record, &attr, &body) || attr.size < PERF_ATTR_SIZE_VER0 ||
	    attr.size > LIMIT_ATTR_SIZE)
		return HEADER_MALFORMED;
	if (header->id_count + cursor_left(&body) / sizeof(uint64_t) > LIMIT_IDS)
		return HEADER_TOO_MANY_IDS;
	if (!event || !header->last_attr_was_full || !span_equal(attr, event->attr_bytes)) {
		if (header->events.count == LIMIT_EVENTS)
			return HEADER_TOO_MANY_EVENTS;
		event = event_create(attr, (uint32_t)header->events.count);
		vector_push(&header->events, event);
	}
	if (event->index == 0)
		locate_ids(header, event);
	header->last_attr_was_full = record->size + sizeof(uint64_t) > RECORD_MAX_SIZE;
	for (; cursor_left(&body) >= sizeof(uint64_t); header->id_count++) {
		uint64_t id = cursor_u64(&body);

		vector_push(&event->ids, id);
		map_put(&header->events_by_id, id, event);
	}
	return HEADER_OK;
}

static bool is_unnamed_tracepoint(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && event->name_is_derived;
}

static void apply_event_type(struct stream_header *header, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t config = cursor_u64(&body);
	struct span name = cursor_text(&body, min_u64(cursor_left(&body), 64));

	vector_for_each(event, &header->events) {
		if (is_unnamed_tracepoint(*event) && (*event)->attr.config == config)
			event_rename(*event, name);
	}
}

static enum header_result apply_update(struct stream_header *header, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t kind = cursor_u64(&body);
	struct event *event = (struct event *)header_event_by_id(header, cursor_u64(&body));

	if (body.failed || !event)
		return HEADER_MALFORMED;
	if (kind == NOTE_CLOCK) {
		body.failed = !clock_read_note(header->clocks, cursor_rest(&body));
	} else if (kind == NOTE_LABELS) {
		body.failed = !labels_read_note(&header->labels, cursor_rest(&body));
	} else if (kind == UPDATE_NAME) {
		event_rename(event, cursor_text(&body, cursor_left(&body)));
	} else if (kind == UPDATE_UNIT) {
		replace_text(&event->unit, cursor_text(&body, cursor_left(&body)));
	} else if (kind == UPDATE_SCALE) {
		uint64_t bits = cursor_u64(&body);

		if (!body.failed)
			memcpy(&event->scale, &bits, sizeof(bits));
	}
	return body.failed ? HEADER_MALFORMED : HEADER_OK;
}

static bool apply_event_desc(struct stream_header *header, struct span contents)
{
	struct event_desc_reader reader = event_desc_open(contents);
	struct event_desc desc;

	for (size_t i = 0; event_desc_next(&reader, &desc); i++) {
		struct event *event = cursor_left(&desc.ids) ? map_get(&header->events_by_id,
								       cursor_u64(&desc.ids))
							     : NULL;

		if (!event && i < header->events.count)
			event = header->events.items[i];
		if (event)
			event_rename(event, desc.name);
	}
	return !reader.contents.failed;
}

static void apply_group_desc(struct stream_header *header, struct cursor *contents)
{
	uint64_t next_free = 0;

	for (uint32_t count = cursor_u32(contents); count && !contents->failed; count--) {
		(void)feature_read_string(contents);

		uint64_t first = cursor_u32(contents), end = first + cursor_u32(contents);
		bool branch_counters = false;

		if (first < next_free || end > header->events.count)
			continue;
		for (uint64_t i = first; i < end; i++)
			branch_counters |= header->events.items[i]->branch_counters;
		for (uint64_t i = first; i < end; i++) {
			header->events.items[i]->leader = header->events.items[first];
			header->events.items[i]->branch_counters = branch_counters;
		}
		next_free = end;
	}
}

static enum header_result apply_feature(struct stream_header *header, const struct record *record)
{
	struct span bytes;
	uint64_t id;

	if (!feature_parse(record, &id, &bytes))
		return HEADER_MALFORMED;

	struct cursor contents = cursor_over(bytes);

	if (!bytes.size && id != FEATURE_BRANCH_STACK && id != FEATURE_STAT)
		return HEADER_OK; /* it only says that the features have ended */
	if (id == FEATURE_HOSTNAME)
		replace_text(&header->hostname, feature_read_string(&contents));
	else if (id == FEATURE_OSRELEASE)
		replace_text(&header->os_release, feature_read_string(&contents));
	else if (id == FEATURE_ARCH)
		replace_text(&header->arch, feature_read_string(&contents));
	else if (id == FEATURE_EVENT_DESC && !apply_event_desc(header, bytes))
		return HEADER_MALFORMED;
	else if (id == FEATURE_GROUP_DESC)
		apply_group_desc(header, &contents);
	if (contents.failed)
		return HEADER_MALFORMED;
	/* Its layout is not final upstream, so a parse failure does not count as damage. */
	if (id == FEATURE_BOOT_ID)
		replace_text(&header->boot_id, feature_read_string(&contents));
	if (id == FEATURE_CLOCK_DATA && header->events.count &&
	    header->events.items[0]->attr.use_clockid)
		(void)clock_read_feature(&header->clocks[SAMPLE_CLOCK], bytes);
	if (id < FEATURE_COUNT)
		replace_bytes(&header->features[id], bytes);
	return HEADER_OK;
}

static void apply_tracing_data(struct stream_header *header, struct span blob)
{
	struct tracing_data tracing;
	struct map formats = {0};

	if (tracing_parse(blob, &tracing)) {
		replace_bytes(&header->tracing_data, blob);
		header->tracing_data_version++;
		vector_for_each(format, &tracing.formats)
			map_put(&formats, format->id, format);
	}
	vector_for_each(event, &header->events) {
		const struct tracing_format *format = map_get(&formats, (*event)->attr.config);

		if (!format || !is_unnamed_tracepoint(*event))
			continue;

		char *name =
			string_format("%.*s:%.*s", (int)format->system.size, format->system.data,
				      (int)format->name.size, format->name.data);

		event_rename(*event, span_of_string(name));
		free(name);
	}
	map_free(&formats);
	tracing_free(&tracing);
}

enum header_result header_apply(struct stream_header *header, const struct record *record)
{
	switch (record->type) {
	case RECORD_ATTR:
		return apply_attr(header, record);
	case RECORD_EVENT_UPDATE:
		return apply_update(header, record);
	case RECORD_FEATURE:
		return apply_feature(header, record);
	case RECORD_EVENT_TYPE:
		apply_event_type(header, record);
		return HEADER_OK;
	case RECORD_TRACING_DATA:
		apply_tracing_data(header, record->payload);
		return HEADER_OK;
	default:
		return HEADER_OK;
	}
}

uint32_t header_id_offset(const struct stream_header *header, const struct record *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return header->sample_id_offset + sizeof(uint64_t) <= record->size
			       ? header->sample_id_offset
			       : 0;
	if (!header->trailer_id_offset ||
	    record->size < RECORD_HEADER_SIZE + (uint32_t)header->trailer_id_offset)
		return 0;
	return record->size - header->trailer_id_offset;
}

const struct event *header_event_of(const struct stream_header *header, const struct record *record)
{
	uint32_t offset = header_id_offset(header, record);

	return header_event_by_id(header, offset ? load_u64(record->data + offset) : 0);
}

char *header_distinct_name(const struct stream_header *header, const struct event *event,
			   const char *name)
{
	unsigned ordinal = 1;

	for (uint32_t i = 0; i < event->index; i++)
		ordinal += !strcmp(header->events.items[i]->name, event->name);
	return ordinal == 1 ? string_copy(name) : string_format("%s #%u", name, ordinal);
}
