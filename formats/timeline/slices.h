/*
 * The slices on each thread's track: its runs on a CPU (see session/scheduler.h) and, nested within
 * them, the frames that stayed on its stack from one sample to the next.
 */
#pragma once

#include "aggregate/locations.h"
#include "formats/timeline/tracks.h"
#include "session/scheduler.h"

struct slices {
	struct tracks *tracks;
	const struct locations *locations;
	struct scheduler scheduler;
	struct map threads; /* by tid, for as long as they live */
};

/* A frame is the number of a function in `locations`, or this for [cut]. */
#define SLICE_CUT UINT32_MAX

void slices_init(struct slices *slices, struct tracks *tracks, const struct locations *locations);
const char *slices_frame_name(const struct slices *slices, uint32_t frame);
/* The step's thread, to pass to `scheduler`. NULL if it is the idle task or has exited. */
struct sched_thread *slices_thread(struct slices *slices, const struct step *step);
/* The thread had this stack, outermost first, from the step's time for about `interval`. */
void slices_stack(struct slices *slices, const struct step *step, const uint32_t *frames,
		  size_t count, uint64_t interval);
void slices_exit(struct slices *slices, int32_t tid, uint64_t time);
/* Ends every slice and frees all threads: at the end of a stream, and where records were lost. */
void slices_end(struct slices *slices);
