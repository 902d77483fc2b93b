/*
 * The records that seal a stream, shared by the sealer and the reader; perfpipe-stream(5)
 * specifies them.
 *
 * A seal record checks itself, names its own place in the stream and repeats the checksum of the
 * seal record before it. All but the first and last hold checksums of the bytes that follow, so a
 * reader can verify data before it acts on it, and can pick up again at any seal record.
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
	SEAL_BLOCK, /* body: `count` stretches */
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

/* A run of whole records. */
struct stretch {
	uint32_t size, checksum;
};

/* Appends the record and sets `seal->checksum`. */
void seal_build(struct buffer *out, struct seal *seal);
/* False unless `bytes` is exactly one intact seal record. */
bool seal_parse(struct span bytes, bool swap, struct seal *seal);

uint32_t seal_stretch_checksum(struct span bytes);
/* Of the record and its payload. */
uint64_t seal_bulk_checksum(const struct record *record);
