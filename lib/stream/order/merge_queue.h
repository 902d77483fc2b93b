/*
 * A priority queue of records by time, for input that is mostly sorted.
 *
 * Ring buffers yield long sorted runs. So records are appended to chunks as they come, and only the
 * heads of the runs are compared. Records with equal times leave in the order in which they came.
 * When the chunks exceed the memory allowed, they are merged into one run in a temporary file.
 */
#pragma once

#include "stream/record.h"

/* The most that one merge_queue_add() takes, unless it is a single record. */
#define MOST_ADDED_RECORDS 256
#define MOST_ADDED_BYTES (32 * KIB)
#define MOST_ORDERED_AT_ONCE 128

struct merge_queue;

/* Records that were taken from the queue. They are valid until it is next used. */
struct taken_records {
	const struct timed_record *items[MOST_ORDERED_AT_ONCE];
	size_t count, bytes;
};

struct merge_queue *merge_queue_create(uint64_t memory);
void merge_queue_destroy(struct merge_queue *queue);
/*
 * Adds records that lie back to back and are in time order. With `lasting`, their bytes outlast the
 * queue and are not copied, but count as memory all the same.
 */
void merge_queue_add(struct merge_queue *queue, const struct timed_record *records, size_t count,
		     bool lasting);
/*
 * Takes some of the oldest records, up to the time `limit`, and none after the one that reaches
 * `most_bytes`. Takes at least one if there is one.
 */
void merge_queue_take(struct merge_queue *queue, uint64_t limit, size_t most_bytes,
		      struct taken_records *taken);
/* A temporary file failed, and records are missing. That has been reported. */
bool merge_queue_failed(const struct merge_queue *queue);
