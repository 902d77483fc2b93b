/*
 * The collector's work on each sample: it finds the sample's origin and stack in the profile, and
 * adds its weight. A sample counts only once the queue has been flushed.
 */
#pragma once

#include "aggregate/origins.h"
#include "aggregate/stack_cache.h"

#define ORIGIN_SLOTS 256
#define SAMPLE_QUEUE_SIZE 32

/* The session's state for each event. */
struct event_profile {
	struct profile_event *totals;
	bool expand_inlines;
	bool is_part_of_sum; /* of the kinds of core */
	enum wall_state thread_state;
	struct stack_cache stacks;
};

struct cached_origin {
	uint64_t comm_version; /* the thread's, plus one; 0 in an empty slot */
	struct sample_origin origin;
	uint32_t number;
};

/* Samples are added in batches, so that their cache misses overlap. */
struct queued_sample {
	struct stack_cache_entry entry;
	struct stack_cache_entry callers; /* to be cached, unless its `high` is 0 */
	struct event_profile *event;
	struct weight weight;
	uint64_t time_of_day; /* 0 without ORIGIN_DATES */
	uint32_t origin, depth;
	bool cut;
	bool has_sibling; /* only the ip's frame is queued; stack `entry.number` has the callers */
};

struct sample_queue {
	struct session *session;
	struct profile *profile;
	unsigned lookup;
	struct location_cache locations;
	struct cached_origin origins[ORIGIN_SLOTS]; /* by tid */
	struct queued_sample samples[SAMPLE_QUEUE_SIZE];
	size_t count;
	VECTOR(struct frame) frames;
	struct buffer key;

	/* These are about the current stream. */
	uint64_t first_time, last_time;
	struct stream_origins stream;
};

void sample_queue_add(struct sample_queue *queue, const struct step *step);
void sample_queue_flush(struct sample_queue *queue);
void sample_queue_free(struct sample_queue *queue);
