/*
 * Cuts a source into records, still in the writer's byte order.
 *
 * In a sealed stream only verified bytes are cut, and reading resumes after damage; the exception
 * is the last stretch of a stream that was cut short, whose whole records are delivered unverified.
 * Without a seal, the first thing that is not a record ends the stream.
 */
#pragma once

#include "base/vector.h"
#include "stream/header.h"
#include "stream/read/source.h"
#include "stream/seal.h"

struct framer {
	struct source *source;
	struct stream_header *header;
	bool swap;
	uint64_t limit; /* records may be cut up to this offset */
	bool ended;
	bool gap; /* bytes were skipped before the last record; the caller clears this */
	struct mapped_bytes mapped;

	bool in_file; /* `limit` is the end of a file's data section */
	bool sealed;
	uint64_t stream_start; /* the offset that the seal's positions count from */
	uint64_t previous;     /* the checksum that the next seal record must repeat */
	bool chain_is_known;   /* false after damage, until the next seal record */
	VECTOR(struct stretch) stretches;
	size_t next_stretch;
	bool bulk_follows, is_cut;
	uint64_t bulk_size, bulk_checksum;
};

/* The source stands at a pipe header. */
void framer_start_pipe(struct framer *framer, struct source *source, struct stream_header *header,
		       bool swap);
/* The source stands at bare records, which end at `end`; UINT64_MAX for the source's end. */
void framer_start_bare(struct framer *framer, struct source *source, bool swap, uint64_t end);
void framer_free(struct framer *framer);

/* False at the end of the stream, with the source at whatever follows it. */
bool framer_next(struct framer *framer, struct record *record);

/* Buffered bytes that may be cut into records without asking. Consume them through the source. */
static inline struct span framer_window(const struct framer *framer)
{
	const struct source *source = framer->source;
	uint64_t offset = source_offset(source);

	if (framer->ended || offset >= framer->limit)
		return span_of(source->at, 0);
	return span_of(source->at, min_u64(source_available(source), framer->limit - offset));
}

/* Decodes the header at `bytes`, RECORD_HEADER_SIZE long. False if no record has it. */
bool record_from_header(const uint8_t *bytes, bool swap, struct record *record);

/* Between framer.c and unseal.c. */
/* Whether the source stands at a seal record, even a slightly damaged one. */
bool unseal_recognizes(struct framer *framer);
/* Takes the next seal record, or moves `limit` over more verified bytes. False at the end. */
bool unseal_advance(struct framer *framer);
