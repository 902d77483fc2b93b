/*
 * What a thread has done lately, replayed from its branches: the calls that have not returned, and
 * the last branches. Calls that were made before the trace began, or before a gap, are not known.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "stream/branch.h"

/* Starts zeroed. */
struct history {
	uint64_t process_serial;
	VECTOR(uint64_t) returns;                  /* outermost first */
	VECTOR(struct perf_branch_entry) branches; /* oldest first */
};

void history_call(struct history *history, uint64_t return_address);
/* Also leaves the calls that a longjmp or an exception has skipped. */
void history_return(struct history *history, uint64_t target);
void history_branch(struct history *history, uint64_t from, uint64_t to, uint32_t flags);
void history_free(struct history *history);

static inline void history_clear(struct history *history)
{
	history->returns.count = history->branches.count = 0;
}

static inline uint8_t cpumode_of(uint64_t ip)
{
	return ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

/* Each replaces the contents of `storage` with at most `most` entries, in a sample's form. */
struct words history_chain(const struct history *history, uint64_t ip, size_t most,
			   struct buffer *storage);
struct words history_branch_stack(const struct history *history, size_t most,
				  struct buffer *storage);
