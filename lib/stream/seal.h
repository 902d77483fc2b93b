/*
 * Seal records, which let a reader detect a damaged or truncated stream; see perfpipe-stream(5).
 *
 * Each holds its own checksum, its position in the stream and the checksum of the previous seal
 * record. All but the first and last also hold checksums of the bytes that follow. So a reader can
 * verify data before it uses it, and can resume at any seal record.
 */
#pragma once

#include "base/buffer.h"
#include "stream/record.h"

#define SEAL_MAGIC "perfseal"
#define SEAL_MAGIC_SIZE 8
#define SEAL_VERSION 1
#define SEAL_BODY_OFFSET 40
#define SEAL_LEAST_SIZE 80 /* newer perf warns of a shorter EVENT_TYPE record */
#define SEAL_LARGEST_BLOCK (4 * MIB)
#define SEAL_CUT_SHORT 1 /* in a closing record's `count` */

enum seal_kind {
	SEAL_OPEN,  /* body: `count` bytes, a line for each writer */
	SEAL_BLOCK, /* body: `count` chunks */
	SEAL_BULK,  /* body: 64-bit size and checksum of one record with a long payload */
	SEAL_CLOSE,
};

struct seal {
	uint16_t version, kind;
	uint32_t count;
	uint64_t position; /* from the start of the pipe header */
	uint64_t previous; /* the checksum of the previous seal record, or of the pipe header */
	struct span body;
	uint64_t checksum;
};

/* Consecutive whole records with one checksum. */
struct seal_chunk {
	uint32_t size, checksum;
};

/* Appends the record and sets `seal->checksum`. */
void seal_encode(struct buffer *out, struct seal *seal);
/* False unless `bytes` is exactly one intact seal record. */
bool seal_parse(struct span bytes, bool swap, struct seal *seal);

uint32_t seal_chunk_checksum(struct span bytes);
/* Of the record and its payload. */
uint64_t seal_bulk_checksum(const struct record *record);
