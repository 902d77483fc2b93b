/*
 * Turns a sample's user registers and stack dump into the addresses of its callers, for x86-64 and
 * arm64 recordings on any host.
 *
 * Each step uses the first of these that applies: the binary's rule for the address, a signal
 * context at the top of the stack, the link register, the frame pointer. As in perf, an outer
 * frame's address is its return address minus one, which lies within the call instruction.
 */
#pragma once

#include "stream/sample.h"
#include "unwind/rule_cache.h"

enum unwind_end {
	UNWIND_COMPLETE, /* at the thread's entry */
	UNWIND_CUT,      /* the dump ended first */
	UNWIND_LOST,     /* no rule led to a caller */
	UNWIND_NO_DUMP,  /* the kernel could copy nothing, as during an exec */
	UNWIND_UNSUPPORTED,
	UNWIND_EARLIER, /* unwound by an earlier command, and not cut */
	UNWIND_END_COUNT,
};

/* Where the outer return addresses of a thread's last stack were saved. */
struct last_stack {
	uint64_t slots[31];
	size_t count;
};

struct unwinder {
	struct rule_cache *rules;
	const struct stream_header *header;
	const struct machine *machine;
	VECTOR(struct raw_frame) frames;
	VECTOR(uint64_t) addresses;        /* the result, innermost first */
	struct last_stack last_stacks[16]; /* by tid */
};

void unwinder_init(struct unwinder *unwinder, struct resolver *resolver);
void unwinder_free(struct unwinder *unwinder);
void unwinder_begin_stream(struct unwinder *unwinder, const struct stream_header *header,
			   const struct machine *machine);

/* `name` may be NULL. Returns NULL if it is unsupported, or the mask lacks the PC or SP. */
const struct arch *unwinder_arch(const char *name, uint64_t register_mask);
/* The sample must have user registers. Yields at most 2 + dump size / 8 addresses. */
enum unwind_end unwind(struct unwinder *unwinder, const struct event *event,
		       const struct sample *sample, const struct process *process);
/*
 * A frame-pointer chain misses the caller of a function that has not saved its link register.
 * Returns that register if it was sampled and holds the return address at `pc`; else 0.
 */
uint64_t unwind_link_register(struct unwinder *unwinder, const struct event *event,
			      const struct sample *sample, const struct process *process,
			      uint64_t pc);
