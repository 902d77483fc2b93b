/*
 * A sample's whole call chain in the kernel's form, not yet named: addresses, innermost first, with
 * a context marker ahead of each part.
 *
 * If the sample has a stack dump or an LBR call stack, the user part is built from that. It then
 * starts with two PERF_CONTEXT_USER markers, which mean that its addresses are looked up as they
 * are, not as return addresses. A third marker at the end means that the dump was too small. The
 * kernel never writes such a chain and stock perf ignores the extra markers, so the chain can be
 * written into a stream and read back with nothing lost.
 */
#pragma once

#include "unwind/unwinder.h"

struct chain_builder {
	struct unwinder unwinder;
	struct buffer entries;
	uint64_t ends[UNWIND_END_COUNT]; /* how the stacks so far have ended */
	bool larger_dumps_would_help;
};

void chain_builder_init(struct chain_builder *builder, struct resolver *resolver);
void chain_builder_free(struct chain_builder *builder);
/* Warns of the stacks that fell short. */
void chain_builder_report(const struct chain_builder *builder);
/* Takes every record but samples, for the unwind rules that a stream may carry. */
void chain_builder_apply(struct chain_builder *builder, const struct record *record);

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
