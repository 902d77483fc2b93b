/*
 * Removes psplit's older pieces, from this run or an earlier one.
 *
 * No list of them is kept, as a list can be lost or go stale. A file counts only if the pattern
 * could have given its name, it is a regular file of this user's, and its seal says that psplit
 * was the last to write it. A killed run's unfinished file is removed like a piece of its age.
 * Pieces that are marked as unsent go last.
 */
#pragma once

#include "base/common.h"

struct retention {
	uint64_t count, size, age; /* to keep; 0: no limit */
};

struct retained {
	uint64_t count, size;
};

/*
 * `is_in_use` says which pieces must stay for now; the newest always does. `newest` is its path, or
 * NULL to go by the files' times. Leaves `reserved` bytes for the open piece, and returns what
 * stays.
 */
struct retained retention_apply(const struct retention *limits, const char *pattern,
				const char *newest, uint64_t reserved,
				bool (*is_in_use)(void *context, const char *path), void *context);
