/*
 * What a segment of the dense encoding has defined so far, as its decoder keeps it.
 *
 * Entries are only ever added. Every index that is stored in one has been checked, or is 0 and is
 * checked when it is used. Zeroed tables are at the start of a segment.
 *
 * References (see reference.h) may wait for their turn while later segments are decoded, so the
 * decoder takes turns among a few sets of tables. It makes references only while a set is spare.
 */
#pragma once

#include "base/buffer.h"
#include "base/fingerprint.h"
#include "base/vector.h"
#include "stream/dense/format.h"

#define DENSE_TABLE_SETS 4
/* So many bytes can be read at the start of any string, and written at that of its copy. */
#define USUAL_STRING_SIZE 128

struct decoded_shape {
	struct dense_shape shape;
	uint16_t cpumode; /* 0 unless its records may become references */
	/* The reader's: its samples' event, valid while the reader's `slow_records` equals this. */
	uint16_t event_index;
	uint64_t slow_records;
};

struct dense_address {
	uint64_t value;
	uint32_t chain, caller; /* guesses */
	/* The session's: the place's id plus one, as the frame cache had it. */
	uint32_t place, cache_clears;
	uint64_t cache_tag;
};

/* A call chain or a RAW payload, with its length field, as it lies in a record. */
struct dense_string {
	uint32_t offset, size;
};

struct dense_chain {
	struct dense_string string;
	uint16_t cpumode;           /* of the references that may have it, or 0 */
	struct fingerprint callers; /* set only with that: see callchain_fingerprint() */
};

struct dense_payload {
	struct dense_string string;
	uint32_t next; /* the guess at its successor */
};

struct dense_tables {
	VECTOR(struct decoded_shape) shapes;
	VECTOR(uint64_t) clocks;
	VECTOR(uint64_t) pages;
	VECTOR(struct dense_address) addresses;
	VECTOR(struct dense_chain) chains;
	VECTOR(struct dense_payload) payloads;
	struct buffer strings;
	uint64_t time;
	uint32_t shape;

	bool makes_references;
	uint64_t newest_reference; /* the time of the latest one that is still in use, or 0 */
};

/* It starts zeroed. */
struct dense_table_sets {
	struct dense_tables items[DENSE_TABLE_SETS];
	bool allows_references;
};

/* Empty tables that no reference is using. */
struct dense_tables *dense_tables_start(struct dense_table_sets *sets);
/* Says that no reference up to this time is in use any more. */
void dense_tables_release(struct dense_table_sets *sets, uint64_t time);
void dense_tables_free(struct dense_table_sets *sets);

/* These two return the end of the copy. */
ALWAYS_INLINE uint8_t *dense_copy_string(uint8_t *to, const struct dense_tables *tables,
					 struct dense_string string)
{
	const uint8_t *from = tables->strings.data + string.offset;

	/* Sizes come in no order, so most are copied without a branch on them. */
	memcpy(to, from, USUAL_STRING_SIZE);
	if (unlikely(string.size > USUAL_STRING_SIZE))
		memcpy(to, from, string.size);
	return to + string.size;
}

/* `ip` is the sample's, in the record's byte order. */
ALWAYS_INLINE uint8_t *dense_copy_chain(uint8_t *to, const struct dense_tables *tables,
					struct dense_string chain, uint64_t ip)
{
	uint8_t *end = dense_copy_string(to, tables, chain);

	if (chain.size > 16)
		store_u64(to + 16, load_u64(tables->strings.data + chain.offset + 16) ^ ip);
	return end;
}
