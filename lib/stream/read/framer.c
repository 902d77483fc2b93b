#include "stream/read/framer.h"

#include "base/hash.h"
#include "stream/read/start.h"

#define LARGEST_BUFFERED_PAYLOAD (4 * MIB)
#define TRACING_DATA_LEAST_SIZE 12
#define TRACING_DATA_USUAL_SIZE 16
#define AUXTRACE_LEAST_SIZE 48

enum frame_result {
	FRAME_RECORD,
	FRAME_NOTHING_LEFT,
	FRAME_INCOMPLETE,
	FRAME_GARBAGE
};

static void restart(struct framer *framer, struct source *source, bool swap, uint64_t limit)
{
	framer_free(framer);
	*framer = (struct framer){.source = source, .swap = swap, .limit = limit};
}

void framer_start_bare(struct framer *framer, struct source *source, bool swap, uint64_t end)
{
	restart(framer, source, swap, end);
	framer->in_file = true;
}

static void enter_seal(struct framer *framer)
{
	framer->sealed = framer->header->sealed = true;
	framer->limit = source_offset(framer->source);
}

void framer_start_pipe(struct framer *framer, struct source *source, struct stream_header *header,
		       bool swap)
{
	restart(framer, source, swap, UINT64_MAX);
	framer->header = header;
	framer->stream_start = source_offset(source);
	framer->previous = hash_bytes(span_of(source->at, PIPE_HEADER_SIZE));
	framer->chain_is_known = true;
	source->at += PIPE_HEADER_SIZE;
	if (!unseal_recognizes(framer))
		return;
	enter_seal(framer);
	/* Read SEAL_OPEN now: the caller needs the writers before it begins its own output. */
	framer->ended = !unseal_advance(framer);
}

void framer_free(struct framer *framer)
{
	vector_free(&framer->chunks);
	mapped_bytes_release(&framer->mapped);
}

bool record_from_header(const uint8_t *bytes, bool swap, struct record *record)
{
	struct cursor cursor = cursor_swapped(span_of(bytes, RECORD_HEADER_SIZE), swap);

	*record = (struct record){.data = bytes};
	record->type = cursor_u32(&cursor);
	record->misc = cursor_u16(&cursor);
	record->size = cursor_u16(&cursor);
	if (record->type == RECORD_TRACING_DATA)
		return record->size >= TRACING_DATA_LEAST_SIZE;
	if (record->type == RECORD_AUXTRACE)
		return record->size >= AUXTRACE_LEAST_SIZE;
	return record->type && record->type <= RECORD_LARGEST_TYPE &&
	       record->size >= RECORD_HEADER_SIZE;
}

static uint64_t payload_size(const struct record *record, bool swap)
{
	struct cursor body = record_body(record);

	body.swap = swap;
	if (record->type == RECORD_TRACING_DATA) {
		uint64_t size = cursor_u32(&body);

		/* simpleperf counts the data in the record's own size. */
		return size <= cursor_left(&body) && record->size > TRACING_DATA_USUAL_SIZE
			       ? 0
			       : round_up_8(size);
	}
	return record->type == RECORD_AUXTRACE ? cursor_u64(&body) : 0;
}

static enum frame_result frame_record(struct framer *framer, uint64_t limit, struct record *record)
{
	struct source *source = framer->source;
	uint64_t offset = source_offset(source), room = limit > offset ? limit - offset : 0;

	if (!room || !source_need(source, 1))
		return FRAME_NOTHING_LEFT;
	if (room < RECORD_HEADER_SIZE || !source_need(source, RECORD_HEADER_SIZE))
		return FRAME_INCOMPLETE;
	if (!record_from_header(source->at, framer->swap, record))
		return FRAME_GARBAGE;
	if (room < record->size || !source_need(source, record->size))
		return FRAME_INCOMPLETE;
	record->data = source->at;
	record->offset = offset;

	uint64_t payload = payload_size(record, framer->swap);

	if (payload > room - record->size || payload > INT64_MAX / 2)
		return FRAME_GARBAGE;
	if (payload > LARGEST_BUFFERED_PAYLOAD) {
		if (!source_map(source, record->size + payload, &framer->mapped))
			return FRAME_INCOMPLETE;
		record->data = framer->mapped.bytes.data;
		record->payload_is_mapped = true;
	} else {
		if (!source_need(source, record->size + payload))
			return FRAME_INCOMPLETE;
		record->data = source->at;
		source->at += record->size + payload;
	}
	record->payload = span_of(record->data + record->size, payload);
	return FRAME_RECORD;
}

static bool next_bulk(struct framer *framer, struct record *record)
{
	uint64_t start = source_offset(framer->source);
	enum frame_result result = frame_record(framer, start + framer->bulk_size, record);

	framer->bulk_follows = false;
	framer->limit = source_offset(framer->source);
	if (result == FRAME_RECORD && seal_bulk_checksum(record) == framer->bulk_checksum)
		return true;
	/* In the other cases nothing was consumed, and the search for the next seal reports it. */
	if (result == FRAME_RECORD)
		source_damaged(
			framer->source,
			"checksum mismatch; skipped bytes %llu to %llu, a record and its payload",
			(unsigned long long)start, (unsigned long long)framer->limit - 1);
	framer->gap = true;
	return false;
}

static bool next_sealed(struct framer *framer, struct record *record)
{
	struct source *source = framer->source;

	for (;;) {
		if (framer->bulk_follows && next_bulk(framer, record))
			return true;

		enum frame_result result = frame_record(framer, framer->limit, record);

		if (result == FRAME_RECORD)
			return true;
		if (result != FRAME_NOTHING_LEFT && !framer->is_cut) {
			source_damaged(source,
				       "its writer sealed a malformed record (at byte %llu)",
				       (unsigned long long)source_offset(source));
			framer->gap = true;
		}
		if (framer->limit > source_offset(source))
			source->at += min_u64(framer->limit - source_offset(source),
					      source_available(source));
		if (!unseal_advance(framer))
			return false;
	}
}

static void end_file_records(struct framer *framer, enum frame_result result,
			     unsigned long long offset)
{
	struct source *source = framer->source;

	if (result == FRAME_NOTHING_LEFT &&
	    (framer->limit == UINT64_MAX || offset >= framer->limit))
		return;
	/* A killed recorder's file, reported as such, may end where another recording starts. */
	if (framer->limit == UINT64_MAX && source->context->incomplete && start_is_next(source))
		return;
	if (result != FRAME_GARBAGE && source->ended)
		source_damaged(source,
			       "cut short (at byte %llu); every whole record before that was read",
			       offset);
	else
		source_damaged(
			source,
			"not a record (at byte %llu); the records from there on cannot be read",
			offset);
}

/*
 * If a stream is truncated inside a record and another stream follows, that record takes in the
 * other's header. This goes back to such a header, if it is within `reach` bytes and still
 * buffered.
 */
static bool return_to_hidden_header(struct framer *framer, size_t reach)
{
	struct source *source = framer->source;

	reach = min_u64(reach, source_offset(source) - framer->stream_start - PIPE_HEADER_SIZE);
	reach = min_u64(reach, source_retained(source));
	for (size_t back = 1; back <= reach; back++) {
		if (!start_at(span_of(source->at - back, source_available(source) + back)).form)
			continue;
		source->at -= back;
		source_damaged(
			source,
			"cut short inside a record (at byte %llu), where another recording starts; "
			"that record is garbled, and every one before it was read",
			(unsigned long long)source_offset(source));
		return true;
	}
	return false;
}

/*
 * Whether the next record belongs to another stream, whose header an earlier record took in. This
 * looks before the record is read, since reading may drop those bytes from the buffer. A stack dump
 * can hold a header too, so it looks far back only from records that are out of place among
 * samples.
 */
static bool follows_hidden_header(struct framer *framer)
{
	struct source *source = framer->source;
	uint64_t offset = source_offset(source);
	struct record next;

	if (framer->in_file || !source_need(source, RECORD_HEADER_SIZE) ||
	    !record_from_header(source->at, framer->swap, &next))
		return false;
	if (next.type == RECORD_FEATURE)
		return return_to_hidden_header(framer, PIPE_HEADER_SIZE);
	if (next.type != RECORD_ATTR && next.type != RECORD_EVENT_TYPE &&
	    record_type_name(next.type) && (next.size % 8 == 0 || !record_is_from_kernel(&next)))
		return false;

	size_t reach = min_u64(offset - framer->searched, 2 * UINT16_MAX);

	framer->searched = offset;
	return return_to_hidden_header(framer, reach);
}

static void end_unsealed(struct framer *framer, enum frame_result result, unsigned long long offset)
{
	struct source *source = framer->source;

	if (result == FRAME_NOTHING_LEFT || (result == FRAME_GARBAGE && start_is_next(source)))
		return;
	if (return_to_hidden_header(framer, UINT16_MAX))
		return;
	/* start_find() will warn of the text. A single byte is more likely a truncated record. */
	if (source_available(source) > 1 &&
	    is_text(span_of(source->at, min_u64(source_available(source), START_SIZE))))
		return;
	if (result == FRAME_INCOMPLETE) {
		source_damaged(
			source,
			"cut short inside a record (at byte %llu); every whole record before it was read",
			offset);
		start_skip_to_next(source);
		return;
	}
	source_damaged(
		source,
		"not a record (at byte %llu); without a seal the rest of the stream cannot be read",
		offset);
	start_skip_to_next(source);
}

static bool is_seal(const struct record *record, bool swap)
{
	struct seal seal;

	return seal_parse(record_bytes(record), swap, &seal);
}

static bool next_unsealed(struct framer *framer, struct record *record)
{
	for (;;) {
		if (follows_hidden_header(framer))
			return false;

		uint64_t offset = source_offset(framer->source);
		enum frame_result result = frame_record(framer, framer->limit, record);

		if (result != FRAME_RECORD) {
			(framer->in_file ? end_file_records : end_unsealed)(framer, result, offset);
			return false;
		}
		if (record->type != RECORD_EVENT_TYPE || !is_seal(record, framer->swap))
			return true;
		if (framer->in_file)
			continue; /* some tool copied it there; it no longer describes anything */
		/* SEAL_OPEN is missing, which the seal's checks will report. */
		framer->source->at -= record->size;
		enter_seal(framer);
		return next_sealed(framer, record);
	}
}

bool framer_next(struct framer *framer, struct record *record)
{
	if (framer->mapped.base)
		mapped_bytes_release(&framer->mapped);
	if (!framer->ended)
		framer->ended = source_is_stopped(framer->source) ||
				!(framer->sealed ? next_sealed : next_unsealed)(framer, record);
	return !framer->ended;
}
