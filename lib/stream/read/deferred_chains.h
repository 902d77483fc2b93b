/*
 * Joins deferred call chains to their samples.
 *
 * From Linux 6.19 a sample's chain may end with a cookie, and the user frames come in a record of
 * their own when the task returns to user space: later, or through another ring even earlier.
 * Everything from the first such sample on is queued, so the order of records and rounds is kept.
 * A sample that has waited for a whole window of the stream goes on with its kernel frames alone.
 * A zeroed joiner is empty.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "stream/sample.h"

struct held_queue {
	struct held *first, *last;
};

struct joiner {
	struct held_queue records, chains;
	struct map chains_by_key;
	uint64_t position; /* bytes offered so far */
	bool ended;
	uint64_t unjoined;
	struct held *delivered;
	struct buffer joined;
};

static inline bool callchain_is_deferred(struct words chain)
{
	return chain.count >= 2 && words_at(chain, chain.count - 2) == CONTEXT_USER_DEFERRED;
}

/* Takes each well-formed record. True if it is kept or consumed. */
bool joiner_offer(struct joiner *joiner, const struct record *record);
/* A record that is ready, valid until the next call. Set `ended` to get them all. */
bool joiner_next(struct joiner *joiner, struct record *record);
void joiner_free(struct joiner *joiner);

static inline bool joiner_is_idle(const struct joiner *joiner)
{
	return !joiner->records.first;
}
