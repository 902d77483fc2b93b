/*
 * Counts the records that the kernel dropped, and reports all loss at the end.
 *
 * The kernel's LOST record charges a ring's whole loss to whichever event writes next, and never
 * comes if none does. Since Linux 6.0 each counter has its own count (PERF_FORMAT_LOST), which we
 * use instead. A zeroed struct is empty.
 */
#pragma once

#include "record/ring.h"

struct lost_counts {
	uint64_t samples, side_band;
	uint64_t with_switches;   /* samples and switch records, which the kernel counts as one */
	bool may_have_overflowed; /* some ring came within a record of being full */
	bool side_band_was_full;  /* on a kernel that may never say how much it dropped */
	bool uncertain;
};

/* Whether the ring's counters have lost counts. If not, pass its LOST records to lost_add(). */
bool lost_is_per_counter(const struct ring *ring);
void lost_add(struct lost_counts *lost, const struct counter *counter, uint64_t count);
/* Counts up to `most` of what the ring's counters have lost so far, and appends LOST records. */
void lost_collect(struct lost_counts *lost, const struct ring *ring, uint64_t time, uint64_t most,
		  struct buffer *out);
/* Excludes the samples that the ring's counters have lost so far from every count. */
void lost_forget_samples(const struct ring *ring);
/* Prints any loss. `taken` samples were read from the rings; the queue dropped `unread` of them. */
void lost_report(const struct lost_counts *lost, uint64_t taken, uint64_t unread);
