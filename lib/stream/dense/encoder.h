/*
 * Splits records into the columns of a dense block; stream/dense/expand.h is the inverse.
 *
 * The encoder and the decoder must make the same guesses, so change both together. A zeroed
 * structure is at the start of a segment.
 */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "stream/dense/format.h"
#include "stream/record.h"

struct address_guesses {
	uint32_t chain, caller;
};

/* What the segment has defined so far. Each map yields an entry's index plus one. */
struct column_tables {
	struct intern forms, chains, payloads;
	struct map clocks, pages, addresses;
	VECTOR(struct dense_shape) shapes;
	VECTOR(uint64_t) clock_times;
	VECTOR(struct address_guesses) address_guesses;
	VECTOR(uint32_t) next_payloads;
	uint64_t time;
	uint32_t shape;
};

struct columns {
	struct buffer buffers[COLUMN_COUNT];
	uint64_t bits; /* not yet a whole byte of COLUMN_BITS */
	unsigned bit_count;
	struct column_tables tables;
	struct buffer chain;
};

/* The record has no payload. One without an event is kept verbatim. */
void columns_add(struct columns *columns, const struct record *record);
/* Completes the buffers. The caller empties them before it adds more. */
void columns_end_block(struct columns *columns);
/* The number of entries in the fullest table. */
size_t columns_table_size(const struct columns *columns);
void columns_start_segment(struct columns *columns);
void columns_free(struct columns *columns);
