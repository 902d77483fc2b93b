/*
 * Replaces the per-CPU counters that the kernel has stopped for good: those of a CPU that went
 * offline, and those of a cgroup that was removed.
 *
 * The kernel reports neither. But a CPU that comes back and a cgroup that is made again both get a
 * new directory, so we compare inode numbers. A new counter writes to the old one's ring. The
 * stream has declared its ids already, so its records get the old id, and its totals carry on.
 */
#pragma once

#include "record/preamble.h"

struct reopener {
	struct record_plan *plan;
	struct counters *counters;
	struct record_preamble *preamble;
	/* By counter: identifies the CPU and cgroup that it was opened on, and those there now. */
	VECTOR(uint64_t) opened, wanted;
	struct map by_kernel_id; /* the counters that were replaced */
	number_set online;       /* the CPUs at the start */
	uint64_t checked_at;
};

/* Call it right after opening the counters. */
void reopener_init(struct reopener *reopener, struct record_plan *plan, struct counters *counters,
		   struct record_preamble *preamble);
void reopener_free(struct reopener *reopener);
/* Whether a CPU or cgroup has changed. It looks only ten times a second. */
bool reopener_is_due(struct reopener *reopener);
/* Returns whether it replaced any counter. One whose CPU is still offline is tried again later. */
bool reopener_run(struct reopener *reopener);
/* Warns of the CPUs that were offline at the start, and so have no counters, but are online now. */
void reopener_report(const struct reopener *reopener);
/* Takes any kernel record, whose bytes are at `data`, and restores its ids and totals. */
void reopener_restore(const struct reopener *reopener, const struct record *record, uint8_t *data);
