/*
 * One record, as a view into memory that someone else owns.
 *
 * A record from the reader is complete, in the host's byte order and well formed. A sample holds
 * every field of its event. Any other known type holds its fixed part and its trailer (the kernel's
 * struct sample_id). The view is valid until the next record is read.
 */
#pragma once

#include "base/cursor.h"
#include "stream/wire.h"

struct event;

struct record {
	const uint8_t *data; /* starts with the 8-byte header */
	uint32_t size;       /* a feature or a sample run can be larger than a header can state */
	uint32_t type;
	uint16_t misc;
	bool payload_is_mapped;    /* too large to buffer: walk it with record_payload_each() */
	const struct event *event; /* for kernel types; NULL for the others */
	struct span payload;       /* what follows TRACING_DATA and AUXTRACE */
	uint64_t offset;           /* in its input; if compressed, that of the outer record */
};

/* A kernel record with its time, in the few bytes that loops over many records can afford. */
struct timed_record {
	uint64_t time;
	const uint8_t *data;
	uint32_t size;
	uint16_t event_index;
	uint16_t type; /* as it was checked; a mapped file may have changed since */
};

/* The size that the header at `data` states. */
static inline uint16_t record_size_at(const uint8_t *data)
{
	return load_u16(data + offsetof(struct perf_event_header, size));
}

static inline void record_set_misc(uint8_t *data, uint16_t misc)
{
	store_u16(data + offsetof(struct perf_event_header, misc), misc);
}

static inline void record_set_size(uint8_t *data, uint16_t size)
{
	store_u16(data + offsetof(struct perf_event_header, size), size);
}

/* A view of the whole record in `bytes`, which this program built. */
static inline struct record record_view(struct span bytes)
{
	return (struct record){.data = bytes.data,
			       .size = (uint32_t)bytes.size,
			       .type = load_u32(bytes.data),
			       .misc = load_u16(bytes.data + 4)};
}

/*
 * record_view() for the hottest loops. Returning the structure makes GCC assemble it on the stack
 * and reload it in wider pieces, which stalls on store forwarding.
 */
static inline void record_point_at(struct record *record, const uint8_t *data, uint32_t size,
				   const struct event *event)
{
	record->data = data;
	record->size = size;
	record->type = load_u32(data);
	record->misc = load_u16(data + 4);
	record->payload_is_mapped = false;
	record->event = event;
	record->payload = span_of(NULL, 0);
	record->offset = 0;
}

/*
 * Takes the first record off `records`, which holds whole records back to back. Their sizes are
 * trusted, so they must come from this program or the kernel. `event` is left NULL.
 */
static inline bool record_next(struct span *records, struct record *record)
{
	if (!records->size)
		return false;
	record_point_at(record, records->data, record_size_at(records->data), NULL);
	*records = span_of(records->data + record->size, records->size - record->size);
	return true;
}

/* For removing records in place: moves one that stays down to `*end`, and advances `*end`. */
static inline void record_move_to(uint8_t **end, const struct record *record)
{
	if (*end != record->data)
		memmove(*end, record->data, record->size);
	*end += record->size;
}

static inline struct span record_bytes(const struct record *record)
{
	return span_of(record->data, record->size);
}

static inline struct cursor record_body(const struct record *record)
{
	return (struct cursor){.at = record->data + RECORD_HEADER_SIZE,
			       .end = record->data + record->size};
}

static inline bool cpumode_is_guest(unsigned cpumode)
{
	return cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

static inline unsigned record_cpumode(const struct record *record)
{
	return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline bool record_is_from_kernel(const struct record *record)
{
	return record->type < RECORD_FIRST_USER_TYPE;
}

struct record_type_info {
	const char *name;     /* perf's, without PERF_RECORD_ */
	const char *integers; /* the sizes of the body's integers: see swap_layout() */
	uint8_t size;         /* of the fixed part of the body */
	uint8_t item_size;    /* if the fixed part ends with a 64-bit count of items */
	bool has_string;      /* after the fixed part */
};

/* All zero for an unknown type. */
const struct record_type_info *record_type_info(uint32_t type);

static inline const char *record_type_name(uint32_t type)
{
	return record_type_info(type)->name;
}

/* Visits the payload in pieces of 1 MiB, so that memory stays bounded. */
void record_payload_each(const struct record *record,
			 void (*visit)(void *context, struct span piece), void *context);

struct output;
void record_write_payload(const struct record *record, struct output *output);

/* Whether the record is one of perfpipe's notes of this kind, and if so its contents. */
bool record_note(const struct record *record, uint64_t kind, struct span *contents);
