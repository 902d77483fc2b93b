/*
 * Holds records back until the ATTRs that they depend on have come.
 *
 * Old perf sends features before the ATTRs, and with --overwrite even samples. Such records wait
 * here unchanged. perf's own types are released right after the ATTRs. Kernel types wait for the
 * next timed record or the end, so that the names and mappings that perf sends last come before
 * them. A zeroed structure is empty.
 */
#pragma once

#include "stream/header.h"
#include "stream/spool.h"

struct pending_attrs {
	struct spool early;     /* perf's own types, from before the ATTRs */
	struct spool waiting;   /* kernel types and FINISHED_ROUND */
	struct spool replaying; /* what was `waiting` */
	bool releasing_early, ended;
	size_t events_tried; /* the number of events when `waiting` was last replayed */
	unsigned replays;
	uint64_t undeclared; /* records dropped in the end */
};

/* Takes each record from the input. True if it is kept, to come back from pending_attrs_next(). */
bool pending_attrs_offer(struct pending_attrs *pending, const struct stream_header *header,
			 const struct record *record, bool is_timed);
/* Keeps a kernel record whose event is unknown. */
void pending_attrs_keep_undeclared(struct pending_attrs *pending,
				   const struct stream_header *header, const struct record *record);
/* A record to process before any more are read. */
bool pending_attrs_next(struct pending_attrs *pending, struct record *record);
/* The input has ended: everything comes back one last time. */
void pending_attrs_end(struct pending_attrs *pending, const struct stream_header *header);
bool pending_attrs_failed(const struct pending_attrs *pending);
void pending_attrs_free(struct pending_attrs *pending);

/* Whether a record of a declared event need not wait. */
static inline bool pending_attrs_is_idle(const struct pending_attrs *pending,
					 const struct stream_header *header)
{
	return !pending->early.count && !pending->replaying.count &&
	       (!pending->waiting.count || pending->events_tried == header->events.count);
}
