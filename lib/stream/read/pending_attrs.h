/*
 * Keeps records back until the events that they depend on have been declared.
 *
 * Old perf sends features before the ATTRs, and --overwrite sends even the samples first. Such
 * records wait here, as they were written. perf's own types follow the ATTRs at once. The kernel's
 * wait for the next timed record or the end, so that the names and mappings that perf sends last
 * get ahead of them. A zeroed holdback is empty.
 */
#pragma once

#include "stream/header.h"
#include "stream/spool.h"

struct holdback {
	struct spool early;     /* perf's own types, from before the ATTRs */
	struct spool waiting;   /* the kernel's, with the round marks among them */
	struct spool replaying; /* what was `waiting` */
	bool releasing_early, ended;
	size_t events_tried; /* the number of events when `waiting` was last replayed */
	unsigned replays;
	uint64_t undeclared; /* records dropped in the end */
};

/* Takes each record from the input. True if it is kept, to come back from holdback_next(). */
bool holdback_offer(struct holdback *holdback, const struct stream_header *header,
		    const struct record *record, bool is_timed);
/* Keeps a kernel record whose event is unknown. */
void holdback_keep_undeclared(struct holdback *holdback, const struct stream_header *header,
			      const struct record *record);
/* A record to process before any more are read. */
bool holdback_next(struct holdback *holdback, struct record *record);
/* The input has ended: everything comes back one last time. */
void holdback_end(struct holdback *holdback, const struct stream_header *header);
bool holdback_failed(const struct holdback *holdback);
void holdback_free(struct holdback *holdback);

/* Whether a record of a declared event may bypass it. */
static inline bool holdback_is_idle(const struct holdback *holdback,
				    const struct stream_header *header)
{
	return !holdback->early.count && !holdback->replaying.count &&
	       (!holdback->waiting.count || holdback->events_tried == header->events.count);
}
