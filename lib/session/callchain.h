/*
 * A sample's whole call chain in the kernel's form, not yet named: addresses, innermost first, with
 * a context marker ahead of each part.
 *
 * Where a stack dump or an LBR call stack stands in for the user part, that part is made here. It
 * opens with two user markers, which say that its addresses are to be named as they stand and not
 * as return addresses. If the dump was too small, a third marker closes it. The kernel writes no
 * such chain, and stock perf passes over the extra markers, so one can be written into a stream
 * and read back with nothing lost.
 */
#pragma once

#include "unwind/unwinder.h"

struct chain_builder {
	struct unwinder unwinder;
	struct buffer entries;
	uint64_t ends[UNWIND_END_COUNT]; /* how the stacks so far have ended */
};

void chain_builder_init(struct chain_builder *builder, struct resolver *resolver);
void chain_builder_free(struct chain_builder *builder);
/* Warns of the stacks that fell short since the last report. */
void chain_builder_report(struct chain_builder *builder);

static inline bool event_has_dumps(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_REGS_USER) && event_has(event, PERF_SAMPLE_STACK_USER);
}

static inline bool event_has_lbr_stacks(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_BRANCH_STACK) &&
	       event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* Valid until the next call. Empty if the sample has only its ip. */
struct words chain_build(struct chain_builder *builder, const struct event *event,
			 const struct sample *sample, const struct process *process);

/* The cpumode of the entries after a marker. */
unsigned chain_marker_cpumode(uint64_t marker);
