/*
 * An event's stacks as lists of frame names, outermost first, sorted and with equal ones merged.
 * Folded stacks and the flame graph are written from this.
 *
 * Names are numbered in alphabetical order, so stacks can be compared by number, and the result
 * does not depend on the order in which samples came.
 */
#pragma once

#include "aggregate/profile.h"

/* formats/flame/model.js depends on these numbers, and formats/flame/graph.c has their colours. */
enum frame_kind {
	FRAME_USER,
	FRAME_KERNEL,
	FRAME_INLINED,
	FRAME_UNKNOWN,
	FRAME_THREAD,
	FRAME_CUT,
	FRAME_RUNNABLE,
	FRAME_BLOCKED,
};

struct frame_name {
	const char *name;
	const char *dso; /* "" if there is none, or if several have this name */
	enum frame_kind kind;
	uint32_t owner; /* an index in frame_names.of that has this name */
};

struct frame_names {
	VECTOR(struct frame_name) table;
	/* Indexes into `table`: one for each function, then for each origin, then for [cut]. */
	VECTOR(uint32_t) of;
};

struct folded_stack {
	const uint32_t *frames;
	uint32_t depth;
	uint64_t samples, period, baseline_period;
};

struct folded_stacks {
	bool without_threads; /* set by the caller: stacks do not start with a thread's name */
	VECTOR(struct folded_stack) list;
	struct arena storage;
};

/* `by_name` merges functions that have the same name, whatever their dso and kind. */
void frame_names_build(struct frame_names *names, const struct profile *profile, bool by_name);
void frame_names_free(struct frame_names *names);

/* Fills a zeroed structure. `baseline` may be NULL. */
void fold_stacks(struct folded_stacks *stacks, const struct profile *profile,
		 const struct frame_names *names, const struct profile_event *event,
		 const struct profile_event *baseline);
void folded_stacks_free(struct folded_stacks *stacks);
/* The number of outermost frames that two stacks have in common. */
uint32_t common_prefix_length(const struct folded_stack *a, const struct folded_stack *b);
