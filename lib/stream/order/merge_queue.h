/*
 * The store behind stream/order/order.h: a priority queue of timed records that exploits their
 * order.
 *
 * Ring buffers yield long sorted runs, so records are appended to chunks as they come and only the
 * runs' heads are compared. Equal times leave in the order in which they came. When the chunks
 * outgrow the memory allowed, they are merged into one run in a temporary file.
 */
#pragma once

#include "stream/record.h"

/* Each record is stored behind one of these, padded to 8. */
struct run_entry {
	uint64_t time;
	uint32_t size, event_index;
};

struct runs;

struct runs *runs_create(uint64_t memory);
void runs_destroy(struct runs *runs);
void runs_add(struct runs *runs, const struct record *record, uint64_t time);
/* Removes the oldest record if its time is at most `limit`. It is valid until the next call. */
const struct run_entry *runs_take(struct runs *runs, uint64_t limit);
/* A temporary file failed, and records are missing. That has been reported. */
bool runs_failed(const struct runs *runs);
