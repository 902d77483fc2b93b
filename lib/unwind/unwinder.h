/*
 * Turns a sample's user registers and stack dump into the addresses of its callers, for x86-64
 * and arm64 recordings on any host.
 *
 * Each step takes the first of these that applies: the binary's rule for the address, a signal
 * context at the top of the stack, the link register, the frame pointer. An outer frame's address
 * is its return address less one, as perf gives it: it lies within the call, so it can be named
 * as it stands.
 */
#pragma once

#include "stream/sample.h"
#include "unwind/rule_cache.h"

enum unwind_end {
	UNWIND_COMPLETE, /* at the thread's entry */
	UNWIND_CUT,      /* the dump ended first */
	UNWIND_LOST,     /* nothing showed the way on */
	UNWIND_NO_DUMP,  /* the kernel could copy nothing, as during an exec */
	UNWIND_UNSUPPORTED,
	UNWIND_EARLIER, /* not cut, which is all that a chain from an earlier stage tells */
	UNWIND_END_COUNT,
};

struct unwinder {
	struct rule_cache *rules;
	const struct stream_header *header;
	const struct machine *machine;
	VECTOR(struct raw_frame) frames;
	VECTOR(uint64_t) addresses; /* the result, innermost first */
};

void unwinder_init(struct unwinder *unwinder, struct resolver *resolver);
void unwinder_free(struct unwinder *unwinder);
void unwinder_begin_stream(struct unwinder *unwinder, const struct stream_header *header,
			   const struct machine *machine);

/* By the stream's name for it, or NULL. NULL if it is not supported, or a register is lacking. */
const struct arch *unwinder_arch(const char *name, uint64_t register_mask);
/*
 * For a sample that has user registers. Yields at most two addresses more than the dump has words.
 */
enum unwind_end unwind(struct unwinder *unwinder, const struct event *event,
		       const struct sample *sample, const struct process *process);
/*
 * For frame-pointer chains, which miss the caller of a function that has not saved its link
 * register: that register, if the sample has it and it is the return address at `pc`. Else 0.
 */
uint64_t unwind_link_register(struct unwinder *unwinder, const struct event *event,
			      const struct sample *sample, const struct process *process,
			      uint64_t pc);
