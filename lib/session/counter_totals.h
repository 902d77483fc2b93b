/*
 * The running totals of counters.
 *
 * Samples that read counters, and STAT records, give totals since counting began, and readers take
 * differences. If a filter simply dropped a reading, the next one would be charged with its
 * advance. So filters restate the totals to count only the readings that stay. While none is
 * dropped, nothing changes. A zeroed structure is empty.
 */
#pragma once

#include "stream/header.h"
#include "stream/sample.h"

struct counter_totals {
	struct map read, written; /* by counter: the latest total that came in, and that went out */
	/* By event index: what LOST records have counted since the restart, and before it. */
	struct map lost, lost_before;
	struct buffer copy;
};

static inline bool event_reads_counters(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_READ) && event->attr.read_format & PERF_FORMAT_ID;
}

/* By how much a counter advanced since its last reading. `event` took the sample. */
uint64_t counter_totals_advance(struct counter_totals *totals, const struct event *event,
				const struct sample *sample, struct read_value reading);

/*
 * Points `record`, a sample that reads counters, to a copy that counts only the advances of the
 * events that `keeps` accepts; NULL accepts all. Returns false if it accepted none. The copy lasts
 * until the next call.
 */
bool counter_totals_restate_sample(struct counter_totals *totals,
				   const struct stream_header *header, struct record *record,
				   const struct sample *sample,
				   bool (*keeps)(void *context, const struct event *event),
				   void *context);
/* For any other record: restates a STAT, and the total of lost samples that ends a recording. */
struct record counter_totals_restate_other(struct counter_totals *totals,
					   const struct stream_header *header,
					   const struct record *record);
/* Counts from zero again, for a new output file. */
void counter_totals_restart(struct counter_totals *totals);
/* Leaves it empty and usable. */
void counter_totals_free(struct counter_totals *totals);
