/*
 * The samples that the kernel lost or throttled, for each event of one stream.
 *
 * perf reports a full ring twice: as it happens (LOST), and in a total at the end (LOST_SAMPLES
 * with no time). So the larger of the two is used, not their sum. A zeroed structure is empty.
 */
#pragma once

#include "stream/header.h"

struct event_loss {
	uint64_t samples; /* delivered; the caller counts these */
	uint64_t ring_drops, closing_total, hardware_drops;
	uint64_t throttles, unthrottles, throttled_ns;
};

struct loss {
	VECTOR(struct event_loss) events;   /* by event index */
	struct map throttled_since;         /* by stream id */
	uint64_t ring_drops, closing_total; /* over all events */
	uint64_t side_band; /* records of tasks and mappings, which are not samples */
	uint64_t truncated_aux;
	uint64_t trace_bytes; /* of hardware trace, which is as good as lost until it is decoded */
};

static inline struct event_loss *loss_of(struct loss *loss, const struct event *event)
{
	vector_extend(&loss->events, event->index + 1);
	return &loss->events.items[event->index];
}

/* Takes any record but a sample, and ignores those that say nothing of loss. */
void loss_apply(struct loss *loss, const struct stream_header *header, const struct record *record);
/* Samples that `event` lost, and the same over all events. */
uint64_t loss_of_event(const struct loss *loss, const struct event *event);
uint64_t loss_total(const struct loss *loss);
/* Says on standard error what was lost or throttled, if anything. */
void loss_report(const struct loss *loss, const struct stream_header *header);
void loss_free(struct loss *loss);
