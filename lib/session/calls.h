/*
 * Each thread's unfinished calls, from the branches that pdecode found.
 *
 * Calls made before the trace began are unknown. A return ends every call down to the one that it
 * returns from, as after longjmp(), and none if there is no such call. A zeroed structure is empty.
 */
#pragma once

#include "session/consumer.h"
#include "stream/branch.h"

struct call {
	uint64_t return_address;
	uint32_t caller; /* as it was given to calls_follow() */
};

typedef VECTOR(struct call) call_list;

struct calls {
	struct map by_tid;
};

/* Returns the thread's calls after this branch, outermost first. */
call_list *calls_follow(struct calls *calls, const struct sample *branch,
			const struct branch_info *info, uint32_t caller);
/* Takes every other record. An exit or a trace error ends a thread's calls. */
void calls_apply(struct calls *calls, const struct record *record);
void calls_free(struct calls *calls);
