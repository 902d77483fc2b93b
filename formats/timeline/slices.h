/*
 * The slices on each thread's track: when it was on a CPU and, nested within that, the frames that
 * stayed on its stack from one sample to the next.
 *
 * A recording of some tasks sees them leave a CPU but seldom arrive, and any recording can lose
 * records. So a slice spans only time for which there is evidence: where a switch was not seen, it
 * starts at the thread's first event or ends at its last. Memory follows the threads alive.
 */
#pragma once

#include "aggregate/locations.h"
#include "formats/timeline/tracks.h"

struct slices {
	struct timeline *timeline;
	const struct locations *locations;
	struct map threads; /* by tid */
	struct map cpus;
};

/* A frame of a slice is a function of `locations`, or this. */
#define SLICE_CUT UINT32_MAX

/* The step's thread was on its CPU at the step's time. `exact` if it had just arrived. */
void slices_running(struct slices *slices, const struct step *step, bool exact);
/*
 * The step's thread left its CPU. `from` and `to` are the kernel's ids for it and its successor, or
 * -1; inside a PID namespace they differ from those of samples.
 */
void slices_switch_out(struct slices *slices, const struct step *step, int64_t from, int64_t to,
		       bool preempted);
/* The thread had this stack, outermost first, from the step's time for about `interval`. */
void slices_stack(struct slices *slices, const struct step *step, const uint32_t *frames,
		  size_t count, uint64_t interval);
void slices_exit(struct slices *slices, int32_t tid, uint64_t time);
/* Ends every slice and forgets all: for the end of a stream and for a gap in it. */
void slices_end(struct slices *slices);
