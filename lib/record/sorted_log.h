/*
 * Copies of records, held in memory to be handled in time order. Equal times keep their order of
 * arrival. A zeroed log is empty.
 *
 * stream/order/merge_queue.h gives out only its oldest record, and may spill to disk. overwrite.h
 * must scan its records both ways and remove some from the middle, so it needs this instead.
 */
#pragma once

#include "stream/header.h"

struct log_entry {
	uint64_t time;
	size_t offset; /* in `bytes` */
	const struct event *event;
	bool discarded; /* if set, sorted_log_compact() removes the record */
};

struct sorted_log {
	VECTOR(struct log_entry) entries;
	struct buffer bytes, spare;
};

void sorted_log_add(struct sorted_log *log, const struct record *record);
void sorted_log_sort(struct sorted_log *log);
/* The record is valid until the next add or compact. */
struct record sorted_log_record(const struct sorted_log *log, const struct log_entry *entry);
void sorted_log_compact(struct sorted_log *log);
void sorted_log_free(struct sorted_log *log);
