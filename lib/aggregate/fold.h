/*
 * An event's stacks as paths of labels from the root, sorted by name and with equal ones merged:
 * the shape of folded stacks and of a flame graph.
 *
 * Labels are numbered in the order of their names, so paths compare by number, and the result does
 * not depend on the order in which samples came.
 */
#pragma once

#include "aggregate/profile.h"

/* The flame graph's page knows these numbers. */
enum label_kind {
	LABEL_USER,
	LABEL_KERNEL,
	LABEL_INLINED,
	LABEL_UNKNOWN,
	LABEL_THREAD,
	LABEL_CUT,
};

struct label {
	const char *name;
	const char *dso; /* "" if there is none, or if the label stands for several */
	enum label_kind kind;
};

struct labels {
	VECTOR(struct label) table;
	/* The label of each function, then of each context, then of a cut. */
	VECTOR(uint32_t) of;
};

struct path {
	const uint32_t *labels;
	uint32_t depth;
	uint64_t samples, period, baseline_period;
};

struct paths {
	bool without_threads; /* set by the caller: do not start each path with the thread's name */
	VECTOR(struct path) list;
	struct arena storage;
};

/* `by_name` gives one label to all that has one name, whatever its object and kind. */
void labels_build(struct labels *labels, const struct profile *profile, bool by_name);
void labels_free(struct labels *labels);

/* Fills a zeroed structure. `baseline` may be NULL. */
void paths_build(struct paths *paths, const struct profile *profile, const struct labels *labels,
		 const struct profile_event *event, const struct profile_event *baseline);
void paths_free(struct paths *paths);
/* The number of leading labels that two paths have in common. */
uint32_t paths_shared(const struct path *a, const struct path *b);
