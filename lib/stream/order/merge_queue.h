/*
 * A priority queue of records by time, for input that is mostly sorted.
 *
 * Ring buffers yield long sorted runs. So records are appended to chunks as they come, and only the
 * heads of the runs are compared. Records with equal times leave in the order in which they came.
 * When the chunks exceed the memory allowed, they are merged into one run in a temporary file.
 */
#pragma once

#include "stream/record.h"

/* Each record is stored behind one of these, padded to 8. */
struct merge_queue_entry {
	uint64_t time;
	uint32_t size;
	uint32_t event_index : 31;
	uint32_t is_reference : 1; /* what follows is not the record, but a span of it */
};

static inline struct span merge_queue_entry_bytes(const struct merge_queue_entry *entry)
{
	return unlikely(entry->is_reference) ? *(const struct span *)(entry + 1)
					     : span_of(entry + 1, entry->size);
}

struct merge_queue;

struct merge_queue *merge_queue_create(uint64_t memory);
void merge_queue_destroy(struct merge_queue *queue);
void merge_queue_add(struct merge_queue *queue, const struct record *record, uint64_t time);
/* The same without a copy, for a record that outlasts the queue. It counts as memory all the same.
 */
void merge_queue_add_reference(struct merge_queue *queue, const struct record *record,
			       uint64_t time);
/* Removes the oldest record if its time is at most `limit`. It is valid until the next call. */
const struct merge_queue_entry *merge_queue_take(struct merge_queue *queue, uint64_t limit);
/* A temporary file failed, and records are missing. That has been reported. */
bool merge_queue_failed(const struct merge_queue *queue);
