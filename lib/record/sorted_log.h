/*
 * Copies of records that wait to be handled in time order. Equal times keep their order of
 * arrival. A zeroed timeline is empty.
 */
#pragma once

#include "stream/header.h"

struct log_entry {
	uint64_t time;
	size_t offset; /* in `bytes` */
	const struct event *event;
	bool discarded; /* set it, and the next timeline_compact() drops the record */
};

struct sorted_log {
	VECTOR(struct log_entry) entries;
	struct buffer bytes, spare;
};

void sorted_log_add(struct sorted_log *log, const struct record *record);
void sorted_log_sort(struct sorted_log *log);
/* Valid until the timeline next grows or is compacted. */
struct record sorted_log_record(const struct sorted_log *log, const struct log_entry *entry);
void sorted_log_compact(struct sorted_log *log);
void sorted_log_free(struct sorted_log *log);
