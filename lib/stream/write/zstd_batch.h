/*
 * Compresses batches, on several threads if asked, and hands the results to the sealer in order.
 *
 * A batch is the input of one zstd frame. A packer appends to the current batch and submits it when
 * it is full. A flush compresses the input so far but keeps the batch current, so a live stream
 * keeps its compression history. The output does not depend on the threads or their timing.
 */
#pragma once

#include <zstd.h>

#include "base/workers.h"
#include "stream/write/pack.h"

struct zstd_batch {
	struct job job;
	struct buffer input;
	struct buffer output; /* whole records, for the sealer */
	int level;
	bool is_complete; /* no input will follow */

	/* For the batch function; zero at the start of each batch. */
	bool frame_is_open, zstd_has_failed;
	size_t piece_count;

	struct buffer scratch;
	ZSTD_CCtx *zstd;
};

/* Compresses all of the input, which is not empty, into the output, which is. */
typedef void zstd_batch_function(struct zstd_batch *batch);

/* Abandons any open frame. False, with a warning, if zstd cannot start one. */
bool zstd_batch_start_frame(struct zstd_batch *batch);
/* Appends to `out` whatever zstd makes of `bytes`. False, with a warning, if zstd fails. */
bool zstd_batch_compress(struct zstd_batch *batch, struct span bytes, ZSTD_EndDirective directive,
			 struct buffer *out);

struct zstd_queue;

struct zstd_queue *zstd_queue_create(const struct pack_options *options, zstd_batch_function *pack);
void zstd_queue_destroy(struct zstd_queue *queue);
/* Starts a stream, with a fresh batch. Any earlier stream must have been flushed. */
void zstd_queue_begin(struct zstd_queue *queue, struct sealer *sealer);

/* The current batch's input. Each submission gives a different one. */
struct buffer *zstd_queue_input(struct zstd_queue *queue);
void zstd_queue_submit(struct zstd_queue *queue);
/* Without threads, compresses the input now, while it is still in the CPU's cache. */
void zstd_queue_advance(struct zstd_queue *queue);
/* Hands everything so far to the sealer. */
void zstd_queue_flush(struct zstd_queue *queue);
/* Flushes, then passes the record as it is. */
void zstd_queue_put_plain(struct zstd_queue *queue, const struct record *record);
