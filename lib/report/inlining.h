/*
 * How much of a function's growth only moved there because two builds inline differently.
 *
 * When a callee is inlined, its self weight moves to the caller; when it no longer is, the weight
 * moves back. There are two kinds of evidence for such a move: debug information shows the callee
 * inlined on one side only, or call chains show the call on one side only. A function is credited
 * with no more than the other one lost, so code that really got slower still shows.
 */
#pragma once

#include "aggregate/profile.h"

/* Percentage points by a function's name, which is a string's number. */
typedef VECTOR(double) points_by_name;

/*
 * `events` and `points_per_period` are by enum side. With `by_total`, the result explains growth
 * of total weight rather than of self weight.
 */
points_by_name inlining_moves(const struct profile *profile,
			      const struct profile_event *const events[2],
			      const double points_per_period[2], bool by_total);
