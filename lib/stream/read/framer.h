/*
 * Splits a source into records, still in the writer's byte order.
 *
 * In a sealed stream only verified bytes are used, and reading resumes after damage. The exception
 * is the last chunk of a truncated stream, whose whole records are delivered unverified. Without a
 * seal, the first bytes that are not a record end the stream.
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
	uint64_t limit; /* records may be taken up to this offset */
	bool ended;
	bool gap; /* bytes were skipped before the last record; the caller clears this */
	struct mapped_bytes mapped;

	bool in_file;      /* `limit` is the end of a file's data section */
	uint64_t searched; /* no other stream's header starts before this offset */
	bool sealed;
	uint64_t stream_start; /* the offset that the seal's positions count from */
	uint64_t previous;     /* the checksum that the next seal record must repeat */
	bool chain_is_known;   /* false after damage, until the next seal record */
	VECTOR(struct seal_chunk) chunks;
	size_t next_chunk;
	bool bulk_follows, is_cut;
	uint64_t bulk_size, bulk_checksum;
};

/* The source is at a pipe header. */
void framer_start_pipe(struct framer *framer, struct source *source, struct stream_header *header,
		       bool swap);
/* The source is at records with no pipe header. They end at `end`, or with it for UINT64_MAX. */
void framer_start_bare(struct framer *framer, struct source *source, bool swap, uint64_t end);
void framer_free(struct framer *framer);

/* False at the end of the stream, with the source at whatever follows it. */
bool framer_next(struct framer *framer, struct record *record);

/* Parses the RECORD_HEADER_SIZE bytes at `bytes`. False if they are not a valid header. */
bool record_from_header(const uint8_t *bytes, bool swap, struct record *record);

/*
 * These two are in unseal.c. Whether the source is at a seal record, even a slightly damaged one.
 */
bool unseal_recognizes(struct framer *framer);
/* Takes the next seal record, or moves `limit` over more verified bytes. False at the end. */
bool unseal_advance(struct framer *framer);
