/*
 * Joins deferred call chains to their samples.
 *
 * Since Linux 6.19 a sample's chain may end with a cookie. The user frames then come in a separate
 * record, when the task returns to user space: later in the stream, or earlier if in another ring.
 * All records from the first such sample on are queued, which keeps their order. A sample whose
 * chain has not come within 16 MiB is released with only its kernel frames. A zeroed structure is
 * empty.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "stream/sample.h"

struct held_list {
	struct held_record *first, *last;
};

struct deferred_chains {
	struct held_list records, chains;
	struct map chains_by_key;
	uint64_t position; /* bytes offered so far */
	bool ended;
	uint64_t unjoined;
	struct held_record *delivered;
	struct buffer joined;
};

/* Takes each well-formed record. True if it is kept or consumed. */
bool deferred_chains_offer(struct deferred_chains *deferred, const struct record *record);
/* A record that is ready, valid until the next call. Set `ended` to get them all. */
bool deferred_chains_next(struct deferred_chains *deferred, struct record *record);
void deferred_chains_free(struct deferred_chains *deferred);

static inline bool deferred_chains_is_idle(const struct deferred_chains *deferred)
{
	return !deferred->records.first;
}
