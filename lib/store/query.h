/*
 * Asks a store for samples, added up.
 *
 * ClickHouse chooses by time, host, label, event and thread name, and adds up. Patterns are matched
 * here, against the names that the store has, so that they mean what they do in every command.
 * Functions are matched later, when the answer is written. All the requests of one query see the
 * same pieces, whatever is committed meanwhile.
 */
#pragma once

#include "select/selection.h"
#include "store/answer.h"
#include "store/store.h"

struct query {
	struct selection select; /* its `when`, `events`, `comms` and `symbols` */
	struct name_list hosts;
	label_list labels; /* a piece must have them all */
	uint64_t every;    /* the length of a time bucket, or 0 */
	bool by_host, by_labels, by_thread;
};

/* Both report their failures. This one gets only the sources, sorted by host and label set. */
bool query_sources(struct store *store, const struct query *query, struct answer *answer);
/* The answer has all its stacks and frames. Sums are sorted by host, label set and time. */
bool query_samples(struct store *store, const struct query *query, struct answer *answer);
void query_free(struct query *query);
