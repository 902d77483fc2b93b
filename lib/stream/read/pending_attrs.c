#include "stream/read/pending_attrs.h"

/* Each replay rereads all that waits, so their number is bounded; the end brings one more. */
#define MOST_REPLAYS 16

static void replay_waiting(struct holdback *holdback, const struct stream_header *header)
{
	struct spool emptied = holdback->replaying;

	holdback->replaying = holdback->waiting;
	holdback->waiting = emptied;
	holdback->events_tried = header->events.count;
}

bool holdback_offer(struct holdback *holdback, const struct stream_header *header,
		    const struct record *record, bool is_timed)
{
	bool in_time_order = record_is_from_kernel(record) || record->type == RECORD_FINISHED_ROUND;

	if (record->type == RECORD_ATTR ||
	    (header->events.count && holdback_is_idle(holdback, header)))
		return false;
	if (!header->events.count) {
		spool_push(in_time_order ? &holdback->waiting : &holdback->early, record);
		return true;
	}
	holdback->releasing_early = true;
	if (holdback->waiting.count && (is_timed || record->type == RECORD_FINISHED_ROUND)) {
		spool_push(&holdback->waiting, record);
		if (is_timed && holdback->replays++ < MOST_REPLAYS)
			replay_waiting(holdback, header);
		return true;
	}
	if (!holdback->early.count)
		return false;
	spool_push(&holdback->early, record);
	return true;
}

void holdback_keep_undeclared(struct holdback *holdback, const struct stream_header *header,
			      const struct record *record)
{
	if (holdback->ended) {
		holdback->undeclared++;
		return;
	}
	if (!holdback->waiting.count)
		holdback->events_tried = header->events.count;
	spool_push(&holdback->waiting, record);
}

bool holdback_next(struct holdback *holdback, struct record *record)
{
	return (holdback->releasing_early && spool_pop(&holdback->early, record)) ||
	       spool_pop(&holdback->replaying, record);
}

void holdback_end(struct holdback *holdback, const struct stream_header *header)
{
	holdback->ended = true;
	if (!header->events.count)
		return;
	holdback->releasing_early = true;
	replay_waiting(holdback, header);
}

bool holdback_failed(const struct holdback *holdback)
{
	return holdback->early.failed || holdback->waiting.failed || holdback->replaying.failed;
}

void holdback_free(struct holdback *holdback)
{
	spool_free(&holdback->early);
	spool_free(&holdback->waiting);
	spool_free(&holdback->replaying);
	*holdback = (struct holdback){0};
}
