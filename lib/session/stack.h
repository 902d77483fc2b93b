/*
 * A sample's call stack with names, innermost frame first. It is made from the call chain, and from
 * the stack dump or LBR call stack if there is one. Inline frames are listed in each frame's place.
 */
#pragma once

#include "stream/sample.h"
#include "sym/resolver.h"

struct stack {
	const struct frame *frames;
	size_t count;
	size_t kernel_count; /* the leading frames that are not in user space */
	bool cut;            /* the dump ended before the thread's entry was reached */
};

struct stack_builder;

/* The ELF machine of user code is taken from the stream's header, as are register numbers. */
struct stack_builder *stack_builder_create(struct resolver *resolver);
void stack_builder_destroy(struct stack_builder *builder);
/* Warns of the stacks that were cut since the last report, and names the option that helps. */
void stack_builder_report(struct stack_builder *builder);
void stack_builder_begin_stream(struct stack_builder *builder, const struct stream_header *header,
				const struct machine *machine);
/* Takes every record but samples, for the unwind rules that a stream may carry. */
void stack_builder_apply(struct stack_builder *builder, const struct record *record);
/* For callers that want the addresses without names. See session/callchain.h. */
struct chain_builder *stack_builder_chains(struct stack_builder *builder);

/* Whether the event's samples have callers as well as an ip. */
bool event_has_stacks(const struct event *event);
/* Just the ip's frame if that is all the sample has. Valid until the next call. */
const struct stack *stack_build(struct stack_builder *builder, const struct event *event,
				const struct sample *sample, const struct process *process,
				unsigned lookup);
/* The same, for a caller that has already built the chain. */
const struct stack *stack_of_chain(struct stack_builder *builder, struct words chain,
				   const struct sample *sample, const struct process *process,
				   unsigned lookup);
