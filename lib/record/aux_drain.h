/*
 * Moves hardware trace from the AUX areas to the queue, and accounts for what was lost.
 *
 * Trace is never dropped here. While the queue is full it stays in its area, so all loss happens in
 * the kernel, which marks the place in an AUX record. Without a trace event, nothing here acts.
 */
#pragma once

#include "record/queue.h"
#include "record/ring.h"

struct aux_drain {
	const ring_set *rings;
	const struct settings *settings;
	struct buffer record;
	uint64_t bytes, snapshots;
	uint64_t spans, truncated, partial, collisions; /* counts of AUX records */
	bool was_held_back;                             /* by a full queue */
};

/* Appends the records that must come before any trace. */
void aux_drain_describe(const struct aux_drain *drain, struct buffer *out);
/* Takes each AUX record. */
void aux_drain_count(struct aux_drain *drain, const struct record *record);
/* Queues the new trace, unless it waits for a snapshot. The `last` pass ignores a full queue. */
void aux_drain_pass(struct aux_drain *drain, struct queue *queue, bool last);
void aux_drain_snapshot(struct aux_drain *drain, struct queue *queue);
void aux_drain_report(const struct aux_drain *drain);
