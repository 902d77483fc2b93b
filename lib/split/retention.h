/*
 * Removes psplit's older pieces, from this run or an earlier one.
 *
 * No list of them is kept, as a list can be lost or go stale. A file counts only if the pattern
 * could have given its name, it is a regular file of this user's, and its seal says that psplit
 * was the last to write it. The draft of a killed run goes when a piece of its age would.
 */
#pragma once

#include "base/common.h"

struct retention {
	uint64_t count, size; /* to keep; 0: no limit */
};

/* `spare` says which pieces must stay for now; the newest always does. */
void retention_apply(const struct retention *limits, const char *pattern, const char *newest,
		     bool (*spare)(void *context, const char *path), void *context);
