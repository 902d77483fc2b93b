/*
 * What hardware trace says about an instruction, for which a sample has no field.
 *
 * pdecode puts it into PERF_SAMPLE_RAW of its samples of hardware type (branches, instructions,
 * cycles and transactions), where stock perf ignores it. The bytes are the same in either byte
 * order; perfpipe-stream(5) specifies them.
 */
#pragma once

#include "stream/sample.h"

/* perf's PERF_IP_FLAG_* bits, as <perf/perf_dlfilter.h> publishes them. */
enum branch_flag {
	BRANCH_FLAG_BRANCH = 1 << 0,
	BRANCH_FLAG_CALL = 1 << 1,
	BRANCH_FLAG_RETURN = 1 << 2,
	BRANCH_FLAG_CONDITIONAL = 1 << 3,
	BRANCH_FLAG_SYSCALLRET = 1 << 4,
	BRANCH_FLAG_ASYNC = 1 << 5,
	BRANCH_FLAG_INTERRUPT = 1 << 6,
	BRANCH_FLAG_TX_ABORT = 1 << 7,
	BRANCH_FLAG_TRACE_BEGIN = 1 << 8,
	BRANCH_FLAG_TRACE_END = 1 << 9,
	BRANCH_FLAG_IN_TX = 1 << 10,
	BRANCH_FLAG_VMENTRY = 1 << 11,
	BRANCH_FLAG_VMEXIT = 1 << 12,
};

#define LONGEST_INSN 15
/* The magic, the version, the instruction with its size, and three numbers in LEB128. */
#define BRANCH_INFO_MAX_SIZE (4 + LONGEST_INSN + 3 * 10)

struct branch_info {
	uint32_t flags; /* enum branch_flag; 0 for an instruction that is no branch */
	/* Since the previous sample of this event from the same CPU or thread; 0 if not known. */
	uint64_t instructions, cycles;
	struct span insn; /* the bytes of the instruction at the sample's ip; empty if not known */
};

/* Whether the event's samples may have a branch_info. */
static inline bool event_has_branch_info(const struct event *event)
{
	return event->attr.type == PERF_TYPE_HARDWARE && event_has(event, PERF_SAMPLE_RAW);
}

/* False, with `info` zeroed, if the sample has none. */
bool sample_branch_info(const struct event *event, const struct sample *sample,
			struct branch_info *info);
/* Returns the part of `storage` that it filled, for a sample's `raw`. */
struct span branch_info_encode(const struct branch_info *info,
			       uint8_t storage[BRANCH_INFO_MAX_SIZE]);
