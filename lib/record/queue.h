/*
 * The records waiting between the rings and the output, and the thread that writes them.
 *
 * Pushing never blocks, so the rings are drained however long the reader stalls. Once the queue is
 * full, new samples are dropped, and LOST records later count them for each event. Other records
 * are always accepted. Past a hard limit, queued samples are dropped to make room for them. With no
 * samples left the queue is overfull, and the caller should leave records in the rings.
 *
 * Only the thread that created the queue may call these functions.
 */
#pragma once

#include "stream/write/writer.h"

struct queue;

/* Writes what must come before every pushed record. It runs on the writing thread. */
typedef void queue_preamble_writer(void *context, struct writer *writer);

/* The writing thread owns the output until queue_destroy(). NULL after a reported failure. */
struct queue *queue_create(struct output *output, const struct stream_header *header,
			   uint64_t limit, queue_preamble_writer *write_preamble, void *context);
/* Ends the stream after what was pushed. `whole` is as for writer_end(). */
void queue_close(struct queue *queue, bool whole);
/* After queue_close(): waits for the writing thread. */
void queue_destroy(struct queue *queue);

/* Copies `records` and empties it. `newest` is the latest time in the stream so far. */
void queue_push(struct queue *queue, struct buffer *records, uint64_t newest);
/* Drops nothing, however full the queue is. An AUXTRACE must be pushed alone, with its payload. */
void queue_force_push(struct queue *queue, struct buffer *records);
/* Returns true once everything is written, or false when the time is up. */
bool queue_wait_until_written(struct queue *queue, uint64_t nanoseconds);

bool queue_is_full(const struct queue *queue);
bool queue_is_overfull(const struct queue *queue);
bool queue_has_failed(const struct queue *queue);
uint64_t queue_dropped_samples(const struct queue *queue);
