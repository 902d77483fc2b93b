/*
 * Turns the columns of a dense block back into records.
 *
 * The tables hold what the segment has defined so far. Every index that is stored in them has been
 * checked, or is 0 and is checked when it is used. A zeroed structure is at the start of a segment.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vector.h"
#include "stream/dense/format.h"

/* Low bits are checked once a record, so this many bytes after COLUMN_BITS must be readable. */
#define DENSE_BITS_SLACK 128

struct dense_address {
	uint64_t value;
	uint32_t chain, caller; /* guesses */
};

/* A call chain or a RAW payload, with its length field, as it lies in a record. */
struct dense_string {
	uint32_t offset, size;
	uint32_t next; /* for a payload: the guess at its successor */
};

struct dense_tables {
	VECTOR(struct dense_shape) shapes;
	VECTOR(uint64_t) clocks;
	VECTOR(uint64_t) pages;
	VECTOR(struct dense_address) addresses;
	VECTOR(struct dense_string) chains;
	VECTOR(struct dense_string) payloads;
	struct buffer strings;
	uint64_t time;
	uint32_t shape;
};

/* Starts a segment, keeping the memory. */
void dense_tables_clear(struct dense_tables *tables);
void dense_tables_free(struct dense_tables *tables);

/*
 * Fills the empty `out` with exactly `size` bytes of records, using up every column. After false,
 * the tables must be cleared. `swap` says that the records are in the other byte order.
 */
bool dense_expand(struct dense_tables *tables, const struct span columns[COLUMN_COUNT], bool swap,
		  size_t size, struct buffer *out);
