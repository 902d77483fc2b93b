/*
 * Relates the recording's clock to the time of day, in clock notes (see stream/clock.h).
 *
 * The first check gives a note. A later one does only if the two clocks have moved apart, through
 * drift, a step or a suspend. The events' clock is never changed for this.
 */
#pragma once

#include "evsel/evlist.h"
#include "stream/clock.h"

/* Set the first two members; the rest starts zeroed. */
struct wall_clock {
	const struct sampling *sampling;
	uint64_t started_at; /* by the monotonic clock; STAT_ROUND records count from here */

	uint64_t noted_offset; /* the time of day less the recording's time, in the last note */
	uint64_t measured_at, raw_offset; /* by the raw clock, and the time of day less that */
};

/* Appends a note if one is due. Cheap to call often. */
void wall_clock_check(struct wall_clock *clock, struct buffer *notes);
