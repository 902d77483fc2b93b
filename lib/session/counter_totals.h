/*
 * Keeps running totals true when some of their readings are left out.
 *
 * Samples that read counters, and STAT records, give totals since counting began, and readers
 * take differences. Were a reading simply dropped, the next would be charged with its advance. So
 * the totals are restated to count only the readings that stay. While none is dropped, nothing
 * changes. A zeroed structure is empty.
 */
#pragma once

#include "session/session.h"

struct totals {
	struct map read, shown; /* by counter: the latest total that came in, and that went out */
	/* By event index: the drops that LOST records gave since the restart, and before it. */
	struct map dropped, dropped_before;
	struct buffer copy;
};

typedef bool totals_chooser(void *context, const struct event *event);

static inline bool event_reads_counters(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_READ) && event->attr.read_format & PERF_FORMAT_ID;
}

/*
 * For a sample that reads counters: counts the advances of those whose events `keeps` chooses.
 * False if it chose none. `restated` lasts until the next call.
 */
bool totals_restate_sample(struct totals *totals, const struct stream_header *header,
			   const struct step *step, totals_chooser *keeps, void *context,
			   struct record *restated);
/* For any other record: restates a STAT, and the total of lost samples that ends a recording. */
struct record totals_restate_other(struct totals *totals, const struct stream_header *header,
				   const struct record *record);
/* The readings so far stay behind, as in another file. */
void totals_restart(struct totals *totals);
/* Leaves it empty and usable. */
void totals_free(struct totals *totals);
