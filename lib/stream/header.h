/*
 * A stream's metadata so far: its events, features, tracing data, clocks and labels, and the
 * commands that wrote it.
 *
 * The reader updates it before it delivers each record. It owns copies of everything, which last
 * until the next stream begins.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "stream/clock.h"
#include "stream/event.h"
#include "stream/labels.h"
#include "stream/record.h"

struct stream_header {
	const char *input; /* the input's name, for messages */
	bool from_stdin;
	VECTOR(struct event *) events;
	struct map events_by_id;
	size_t id_count;
	uint8_t sample_id_offset;  /* where every sample has its id, or 0 */
	uint8_t trailer_id_offset; /* the same for trailers, back from the record's end */
	bool last_attr_was_full;   /* an equal ATTR then holds more ids of that event */

	struct span features[FEATURE_COUNT]; /* `data` is NULL for an absent one */
	struct span tracing_data;            /* empty unless it is well formed */
	uint32_t tracing_data_version;       /* grows whenever it is replaced */
	/* From the features, or NULL. */
	char *hostname, *os_release, *arch, *boot_id;
	clock_references clocks[STREAM_CLOCK_COUNT];
	label_list labels;

	bool sealed, dense, foreign_byte_order, file_mode;
	VECTOR(char *) writers;                /* from the seal, oldest first: "pz 0.1.0" */
	uint64_t packed_bytes, unpacked_bytes; /* of its compressed records so far */
};

enum header_result {
	HEADER_OK,
	HEADER_MALFORMED,
	HEADER_TOO_MANY_EVENTS,
	HEADER_TOO_MANY_IDS
};

/* A zeroed header is empty; header_free() leaves it so. */
void header_free(struct stream_header *header);
/* Applies ATTR, EVENT_TYPE, EVENT_UPDATE, FEATURE and TRACING_DATA, and ignores other types. */
enum header_result header_apply(struct stream_header *header, const struct record *record);

/* Whether the stream has said how its samples' times relate to the time of day. */
static inline bool header_is_dated(const struct stream_header *header)
{
	return header->clocks[SAMPLE_CLOCK].count;
}

/* Why it has not, for messages. */
#define UNDATED_REASON                                                                             \
	"it does not say when it was recorded; record with pcap-record, or with perf record -k monotonic"

static inline bool header_time_of_day(const struct stream_header *header, uint64_t sample_time,
				      uint64_t *unix_ns)
{
	return clock_time_of_day(&header->clocks[SAMPLE_CLOCK], sample_time, unix_ns);
}

/* NULL for an id that no ATTR has declared. Id 0, or any id if there is one event, is the first. */
static inline const struct event *header_event_by_id(const struct stream_header *header,
						     uint64_t id)
{
	if (header->events.count == 1 || (id == 0 && header->events.count))
		return header->events.items[0];
	return map_get(&header->events_by_id, id);
}

/*
 * Whether `id` is undeclared, and header_event_by_id() accepts it only because there is one event.
 */
static inline bool header_id_is_stray(const struct stream_header *header, uint64_t id)
{
	return header->events.count == 1 && id && header->id_count &&
	       !map_get(&header->events_by_id, id);
}

/*
 * A stream's events may share a name and still count different things: "cycles", "cycles #2".
 * This is `name` with the event's ordinal, for the caller to free.
 */
char *header_distinct_name(const struct stream_header *header, const struct event *event,
			   const char *name);

/* The event of a kernel record, or NULL. */
const struct event *header_event_of(const struct stream_header *header,
				    const struct record *record);
/* The offset of the id in a kernel record, or 0 if it has none. */
uint32_t header_id_offset(const struct stream_header *header, const struct record *record);

/* record_next() that also finds the event of a kernel record. */
static inline bool header_next_record(const struct stream_header *header, struct span *records,
				      struct record *record)
{
	if (!record_next(records, record))
		return false;
	if (record_is_from_kernel(record))
		record->event = header_event_of(header, record);
	return true;
}
