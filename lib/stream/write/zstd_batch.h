/*
 * Compresses batches, on several threads if asked, and hands the results to the sealer in order.
 *
 * A batch is what goes into one zstd frame. The packer appends to the current batch's input and
 * submits it when it is full. A flush works off the input so far and leaves the batch current, so a
 * live stream keeps its compression history. Which thread works on a batch, and when, has no
 * effect on the bytes.
 */
#pragma once

#include <zstd.h>

#include "stream/write/pack.h"

struct batch {
	struct buffer input;
	struct buffer output; /* whole records, for the sealer */
	int level;
	bool is_complete; /* no input will follow */

	/* For the work function; zero at the start of each batch. */
	bool frame_is_open, zstd_has_failed;
	size_t piece_count;

	struct buffer scratch;
	ZSTD_CCtx *zstd;
};

/* Packs all that the input holds, which is never nothing, into the empty output. */
typedef void batch_work(struct batch *batch);

/* Abandons any open frame. False, with a warning, if zstd cannot start one. */
bool batch_start_frame(struct batch *batch);
/* Appends to `out` whatever zstd makes of `bytes`. False, with a warning, if zstd fails. */
bool batch_compress(struct batch *batch, struct span bytes, ZSTD_EndDirective directive,
		    struct buffer *out);

struct crew;

struct crew *crew_create(const struct pack_options *options, batch_work *work);
void crew_destroy(struct crew *crew);
/* Starts a stream, with a fresh batch. Any earlier stream must have been flushed. */
void crew_begin(struct crew *crew, struct sealer *sealer);

/* The current batch's input. Each submission gives a different one. */
struct buffer *crew_input(struct crew *crew);
void crew_submit(struct crew *crew);
/* Where there are no threads to wait for, works off the input while it is still in the cache. */
void crew_advance(struct crew *crew);
/* Hands everything so far to the sealer. */
void crew_flush(struct crew *crew);
/* Flushes, then passes the record as it is. */
void crew_put_plain(struct crew *crew, const struct record *record);
