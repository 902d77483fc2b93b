/*
 * What a recording says about itself before its first sample: its events, the machine, and the
 * kernel's code.
 *
 * An ATTR record holds about 8,000 ids, and stock perf takes a second one for a second event. So
 * where an event has more, the ids are folded: the stream lists only each event's first id, and
 * every record is rewritten to carry that one.
 */
#pragma once

#include "record/counters.h"
#include "stream/write/writer.h"

struct record_preamble {
	struct stream_header header; /* knows every id, folded or not */
	bool folds_ids;
	struct buffer tracing_data;
	const struct settings *settings;
};

/* Also gives each source its event. Reports its own failure; call prologue_free() either way. */
bool record_preamble_prepare(struct record_preamble *preamble, struct record_plan *plan,
			     const struct counters *counters, const struct settings *settings);
/* Has the shape of queue_opening, and changes nothing, so it may run beside the recording. */
void record_preamble_write(void *preamble, struct writer *writer);
void record_preamble_free(struct record_preamble *preamble);

/* Rewrites the record, whose bytes are at `data`, to carry its event's first id. */
void record_preamble_fold_ids(const struct record *record, uint8_t *data);
