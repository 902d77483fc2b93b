/*
 * What the kernel dropped during a recording, and the closing report of all loss.
 *
 * The kernel's LOST record charges a ring's whole loss to whichever event writes next, and never
 * comes if none does. Since Linux 6.0 each counter knows its own loss, so that is used instead.
 * A zeroed tally is empty.
 */
#pragma once

#include "record/ring.h"

struct lost_counts {
	uint64_t samples, side_band;
	uint64_t with_switches;   /* samples and switch records, which the kernel counts as one */
	bool may_have_overflowed; /* some ring came within a record of being full */
	bool uncertain;
};

/* Whether the ring's counters can be asked. If not, its LOST records go to drops_count(). */
bool lost_is_per_counter(const struct ring *ring);
void lost_add(struct lost_counts *lost, const struct counter *counter, uint64_t count);
/* Counts what the ring's counters have lost since the last call, and appends LOST records. */
void lost_collect(struct lost_counts *lost, const struct ring *ring, uint64_t time,
		  struct buffer *out);
/* Leaves the samples that they have lost so far out of every count. */
void lost_forget_samples(const struct ring *ring);
/* Says what was lost, if anything. Of the samples `taken` from the rings, some went `unread`. */
void lost_report(const struct lost_counts *lost, uint64_t taken, uint64_t unread);
