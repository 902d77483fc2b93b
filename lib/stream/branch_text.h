/* The flags of stream/branch.h in perf's words, and the fields of Intel PT's other events. */
#pragma once

#include "base/buffer.h"
#include "stream/branch.h"

/* As in "call", "tr end  syscall" or, in a transaction, "jcc               (x)". */
void branch_flags_describe(uint32_t flags, struct buffer *out);
/* A letter of "bcrosyiABExgh" for each flag. */
void branch_flags_letters(uint32_t flags, struct buffer *out);

/* The attr type of ptwrite, cbr, psb and so on, whose fields are in the sample's raw data. */
#define TYPE_SYNTHESIZED 0x80000000U
void synthesized_describe(const struct event *event, struct span raw, struct buffer *out);

/* Whether each sample is one taken branch, from its ip to its addr. */
static inline bool event_is_each_branch(const struct event *event)
{
	return event->attr.type == PERF_TYPE_HARDWARE &&
	       event->attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && !event->attr.freq &&
	       event->attr.sample_period == 1 && event_has(event, PERF_SAMPLE_ADDR);
}
