/*
 * A sample's call stack with names, innermost frame first. It is made from the call chain, and from
 * the stack dump or LBR call stack if there is one. Inline frames are listed in each frame's place.
 */
#pragma once

#include "session/callchain.h"
#include "sym/resolver.h"

struct stack {
	const struct frame *frames;
	size_t count;
	size_t kernel_count; /* the leading frames that are not in user space */
	bool cut;            /* the dump ended before the thread's entry was reached */
};

/* What a consumer keeps of a stack: see aggregate/stack_cache.h. */
struct stack_cache_entry {
	uint64_t high; /* never 0 */
	uint32_t low;
	uint32_t number : 29;
	uint32_t cut : 1;
	/* If an earlier command unwound it: how, as the session counts that. */
	uint32_t was_unwound : 1, was_cut : 1;
};

struct stack_builder {
	struct resolver *resolver;
	struct chain_builder chains;
	VECTOR(struct frame) frames;
	struct stack stack;
};

static inline bool event_has_stacks(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_CALLCHAIN) || event_has_dumps(event) ||
	       event_has_lbr_stacks(event);
}

/* Just the ip's frame if the chain has no other. Valid until the next call. */
const struct stack *stack_of_chain(struct stack_builder *builder, struct words chain,
				   const struct sample *sample, const struct process *process,
				   unsigned lookup);
/*
 * Makes the stack that was just built start at the sample's ip. With PEBS or IBS the ip is exact,
 * but the chain is taken some instructions later; an LBR call stack has only the calls.
 */
void stack_start_at_ip(struct stack_builder *builder, const struct sample *sample,
		       const struct process *process, unsigned lookup);
