/*
 * Moves records from the rings to the queue.
 *
 * On the way it completes build ids, counts what the kernel lost, and hands records to the parts
 * that rework them: twins, off-CPU time and the flight recorder. It also writes the round marks.
 * A reader releases a record at the second mark after it, so marks go on for a while after the
 * last data, and a quiet recording is still live.
 */
#pragma once

#include "record/preamble.h"
#include "record/queue.h"
#include "record/ring.h"

struct drain;

struct drain *drain_create(const struct record_plan *plan, const struct counters *counters,
			   const struct record_preamble *preamble, const ring_set *rings);
void drain_destroy(struct drain *drain);
/* Describes the target's tasks. The trackers must be on already, so that nothing falls between. */
void drain_describe_tasks(struct drain *drain, int workload_pid);
/* For events that were opened enabled: forgets the samples taken, or lost, before the start. */
void drain_skip_samples(struct drain *drain);
/* Until this, records only pile up. */
void drain_connect(struct drain *drain, struct queue *queue);

/* Visits each forward ring once. */
void drain_pass(struct drain *drain);
/* Likewise, and takes what is new in the backward rings. */
void drain_snapshot(struct drain *drain);
/* To be called when events were disabled: whatever is measured across records ends here. */
void drain_interrupt(struct drain *drain);
/* With all events disabled: takes everything that is left. */
void drain_finish(struct drain *drain);
/* Says on standard error what was lost, if anything. */
void drain_report(const struct drain *drain);
