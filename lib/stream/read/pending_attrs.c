#include "stream/read/pending_attrs.h"

/* Each replay rereads all that waits, so their number is bounded; the end brings one more. */
#define MOST_REPLAYS 16

static void replay_waiting(struct pending_attrs *pending, const struct stream_header *header)
{
	struct spool emptied = pending->replaying;

	pending->replaying = pending->waiting;
	pending->waiting = emptied;
	pending->events_tried = header->events.count;
}

bool pending_attrs_offer(struct pending_attrs *pending, const struct stream_header *header,
			 const struct record *record, bool is_timed)
{
	bool in_time_order = record_is_from_kernel(record) || record->type == RECORD_FINISHED_ROUND;

	if (record->type == RECORD_ATTR ||
	    (header->events.count && pending_attrs_is_idle(pending, header)))
		return false;
	if (!header->events.count) {
		spool_push(in_time_order ? &pending->waiting : &pending->early, record);
		return true;
	}
	pending->releasing_early = true;
	if (pending->waiting.count && (is_timed || record->type == RECORD_FINISHED_ROUND)) {
		spool_push(&pending->waiting, record);
		if (is_timed && pending->replays++ < MOST_REPLAYS)
			replay_waiting(pending, header);
		return true;
	}
	if (!pending->early.count)
		return false;
	spool_push(&pending->early, record);
	return true;
}

void pending_attrs_keep_undeclared(struct pending_attrs *pending,
				   const struct stream_header *header, const struct record *record)
{
	if (pending->ended) {
		pending->undeclared++;
		return;
	}
	if (!pending->waiting.count)
		pending->events_tried = header->events.count;
	spool_push(&pending->waiting, record);
}

bool pending_attrs_next(struct pending_attrs *pending, struct record *record)
{
	return (pending->releasing_early && spool_pop(&pending->early, record)) ||
	       spool_pop(&pending->replaying, record);
}

void pending_attrs_end(struct pending_attrs *pending, const struct stream_header *header)
{
	pending->ended = true;
	if (!header->events.count)
		return;
	pending->releasing_early = true;
	replay_waiting(pending, header);
}

bool pending_attrs_failed(const struct pending_attrs *pending)
{
	return pending->early.failed || pending->waiting.failed || pending->replaying.failed;
}

void pending_attrs_free(struct pending_attrs *pending)
{
	spool_free(&pending->early);
	spool_free(&pending->waiting);
	spool_free(&pending->replaying);
	*pending = (struct pending_attrs){0};
}
