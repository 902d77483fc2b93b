/* "Did you mean": set `wanted`, add every valid name, then report the few that are closest. */
#pragma once

#include "base/strlist.h"

#define MAX_SUGGESTIONS 4

struct suggestions {
	const char *wanted;
	struct suggestion {
		char *name;
		size_t distance;
	} best[MAX_SUGGESTIONS];
	size_t count;
};

void suggest_add(struct suggestions *suggestions, const char *name);
/* Frees the names. */
void suggest_add_all(struct suggestions *suggestions, strlist names);
/* Reports "EVENT: PROBLEM; did you mean A, B or C?", or ends with `advice`. Frees the matches. */
void suggest_report(struct suggestions *suggestions, const char *event, const char *problem,
		    const char *advice);
