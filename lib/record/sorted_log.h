/*
 * Copies of records that wait to be handled in time order. Equal times keep their order of
 * arrival. A zeroed timeline is empty.
 */
#pragma once

#include "stream/header.h"

struct moment {
	uint64_t time;
	size_t offset; /* in `bytes` */
	const struct event *event;
	bool discarded; /* set it, and the next timeline_compact() drops the record */
};

struct timeline {
	VECTOR(struct moment) moments;
	struct buffer bytes, spare;
};

void timeline_add(struct timeline *timeline, const struct record *record);
void timeline_sort(struct timeline *timeline);
/* Valid until the timeline next grows or is compacted. */
struct record timeline_record(const struct timeline *timeline, const struct moment *moment);
void timeline_compact(struct timeline *timeline);
void timeline_free(struct timeline *timeline);
