/* Finds, among the names offered to it, the few that a mistyped one most likely meant. */
#pragma once

#include "sys/fs.h"

#define NEAREST_COUNT 4

struct nearest {
	const char *wanted;
	struct nearest_match {
		char *name;
		size_t distance;
	} best[NEAREST_COUNT];
	size_t count;
};

void nearest_offer(struct nearest *nearest, const char *name);
/* Frees the names. */
void nearest_offer_all(struct nearest *nearest, name_list names);
/* Reports "EVENT: PROBLEM; did you mean A, B or C?", or ends with `advice`. Frees the matches. */
void nearest_report(struct nearest *nearest, const char *event, const char *problem,
		    const char *advice);
