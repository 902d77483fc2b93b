/*
 * Decompresses the records inside COMPRESSED, COMPRESSED2 and DENSE records.
 *
 * perf writes one zstd frame that never ends, and an inner record can span outer ones. So the
 * decoder and any partial record are kept between outer records. Output comes one buffer at a time,
 * however large it is. Zero it, and set the first three fields.
 */
#pragma once

#include <zstd.h>

#include "stream/dense/tables.h"
#include "stream/header.h"
#include "stream/read/source.h"

struct inflater {
	struct source *source; /* for messages */
	struct stream_header *header;
	struct dense_table_sets *dense_tables;
	const uint8_t *at, *end; /* expanded, and not yet consumed */
	uint64_t offset;         /* of the outer record */

	ZSTD_DCtx *zstd;
	ZSTD_inBuffer input; /* a view of the outer record */
	uint8_t *buffer;
	uint64_t inflated; /* from this outer record */
	bool may_hold_output, awaits_frame;
	struct dense_decoder *dense;
	bool is_dense;        /* so references may lie between `at` and `end` */
	struct buffer sample; /* of the last one */
};

/* Takes an outer record, which must stay in place until inflater_next() returns false. */
void inflater_feed(struct inflater *inflater, const struct record *outer);
/* False when the next outer record is needed. */
bool inflater_next(struct inflater *inflater, struct record *record);
/* Drops what is pending, and passes over outer records until one starts afresh. */
void inflater_skip_gap(struct inflater *inflater);
/* Whether part of a record or block is left over. */
bool inflater_has_remainder(const struct inflater *inflater);
/* Leaves it zeroed. */
void inflater_free(struct inflater *inflater);

static inline bool inflater_takes(const struct inflater *inflater, const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2 ||
	       (record->type == RECORD_DENSE && inflater->header->dense);
}
