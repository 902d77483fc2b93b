/*
 * The collector's work on each sample: it finds the sample's origin and stack in the profile, and
 * adds its weight.
 *
 * Origins, locations and stacks are numbered in the order of the samples, in a batch too. There,
 * only what is already numbered is looked up ahead.
 */
#pragma once

#include "aggregate/origins.h"
#include "aggregate/stack_cache.h"

#define ORIGIN_SLOTS 256

/* The session's state for each event. */
struct event_profile {
	struct profile_event *totals;
	bool has_stacks, expand_inlines;
	bool is_part_of_sum; /* of the kinds of core */
	enum wall_state thread_state;
	unsigned leaf_lookup; /* enum lookup_flags, for the sampled address */
	struct stack_cache stacks;
};

struct cached_origin {
	uint64_t comm_version; /* the thread's; 0 in an empty slot */
	int32_t pid;
	uint32_t number;
	struct sample_origin origin;
};

struct sample_adder {
	struct session *session;
	struct profile *profile;
	unsigned lookup;
	struct location_cache locations;
	struct cached_origin origins[ORIGIN_SLOTS]; /* by tid */
	struct buffer key;
	VECTOR(struct frame) frames; /* these two are for the option `instructions` */
	struct stack stack;

	/* These are about the current stream. */
	uint64_t first_time, last_time;
	struct stream_origins stream;
};

void adder_add(struct sample_adder *adder, const struct step *step);
/* These two are a consumer's plan() and samples(). */
bool adder_plan(struct sample_adder *adder, const struct event *event, struct batch_plan *plan);
void adder_add_batch(struct sample_adder *adder, struct batch *batch);
void adder_free(struct sample_adder *adder);
