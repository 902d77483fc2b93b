/*
 * The drain's state, and what it does with each record of one ring; record/drain.h has the rest.
 *
 * It fills in missing build ids, counts lost records, and passes records through reopen.h, dedup.h,
 * gaps.h, stack_dumps.h, off_cpu.h and overwrite.h where those apply.
 */
#pragma once

#include "record/aux_drain.h"
#include "record/dedup.h"
#include "record/gaps.h"
#include "record/known_tasks.h"
#include "record/lost.h"
#include "record/off_cpu.h"
#include "record/overwrite.h"
#include "record/preamble.h"
#include "record/queue.h"
#include "record/reopen.h"
#include "record/stack_dumps.h"

struct ring_state {
	uint64_t newest;
	uint64_t last_before_overflow, first_after_overflow;
	bool overflowed;  /* since its counters' lost counts were last read */
	bool nearly_full; /* when it was last emptied */
};

struct drain {
	const struct record_preamble *preamble;
	const struct stream_header *header;
	const ring_set *rings;
	struct ring_state *states; /* by ring */
	struct queue *queue;
	struct known_tasks tasks;
	const struct reopener *reopener;
	gap_list gaps;
	struct stack_dumps stack_dumps;
	struct aux_drain aux;
	struct bpf_scan bpf;
	struct dedup *dedup;
	struct off_cpu *off_cpu;
	struct overwrite *overwrite; /* NULL unless every sample goes to a backward ring */
	bool has_backward_rings, skips_samples, trims_stacks;

	struct buffer batch;       /* from one ring */
	struct buffer synthesized; /* queued ahead of the batch */
	uint64_t newest;
	uint64_t clock, clock_read_at; /* a lower bound on the events' clock at `clock_read_at` */

	unsigned rounds_owed;
	uint64_t round_started_at, newest_before_round, round_size;

	uint64_t samples;
	struct lost_counts lost;
};

static inline struct ring_state *ring_state_of(const struct drain *drain, const struct ring *ring)
{
	return &drain->states[ring - drain->rings->items];
}

/* Reads a ring, and appends the records to keep to the batch. */
void drain_ring(struct drain *drain, struct ring *ring);
/* Reads the ring's counts of lost records, and appends LOST records to `synthesized`. */
void drain_collect_loss(struct drain *drain, const struct ring *ring);
