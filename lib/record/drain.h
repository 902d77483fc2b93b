/*
 * Moves records from the rings to the queue.
 *
 * record/drain_ring.h treats each record on the way. This part describes running tasks, takes
 * snapshots and writes FINISHED_ROUND. A reader releases a record only at the second FINISHED_ROUND
 * after it, so two follow the last data and an idle recording still prints promptly.
 */
#pragma once

#include "record/preamble.h"
#include "record/queue.h"
#include "record/reopen.h"
#include "record/ring.h"

struct drain;

struct drain *drain_create(const struct record_plan *plan, const struct counters *counters,
			   const struct record_preamble *preamble, const ring_set *rings,
			   const struct reopener *reopener);
void drain_destroy(struct drain *drain);
/* Synthesizes records for running tasks. Enable the tracker first, or changes could be missed. */
void drain_describe_tasks(struct drain *drain, int workload_pid);
/* The time on the events' clock. It is slow to read. */
uint64_t drain_now(struct drain *drain);
/* Queues records of the live tasks that take effect at `time`, which must not be in the future. */
void drain_describe_again(struct drain *drain, uint64_t time);
/* For events that were opened enabled: discards the samples taken or lost before the start. */
void drain_skip_samples(struct drain *drain);
/* With --off-cpu, starts a wait now for each attached thread that is blocked already. */
void drain_start_waits(struct drain *drain);
/* Until this is called, records are only collected in memory. */
void drain_connect(struct drain *drain, struct queue *queue);

/* Empties each forward ring once. */
void drain_pass(struct drain *drain);
/* Empties the forward rings, and queues the new records of the backward rings. */
void drain_snapshot(struct drain *drain);
/* Call this after disabling events. It ends the off-CPU intervals in progress. */
void drain_interrupt(struct drain *drain);
/* Queues everything that is left. All events must be disabled. */
void drain_finish(struct drain *drain);
/* Says on standard error what was lost, if anything. */
void drain_report(const struct drain *drain);
