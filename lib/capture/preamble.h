/*
 * What a recording says about itself before its first sample: its events, the machine, and the
 * kernel's code.
 *
 * An ATTR record holds about 8,000 ids, and stock perf takes a second one for a second event. So
 * where an event has more, the ids are folded: the stream lists only each event's first id, and
 * every record is rewritten to carry that one.
 */
#pragma once

#include "capture/counters.h"
#include "stream/writer.h"

struct preamble {
	struct stream_header header; /* knows every id, folded or not */
	bool folds_ids;
	struct buffer tracing_data;
	const struct settings *settings;
};

/* Also gives each source its event. Reports its own failure; call preamble_free() either way. */
bool preamble_prepare(struct preamble *preamble, struct plan *plan, const struct counters *counters,
		      const struct settings *settings);
/* Has the shape of queue_opening, and changes nothing, so it may run beside the recording. */
void preamble_write(void *preamble, struct writer *writer);
void preamble_free(struct preamble *preamble);

/* Rewrites the record, whose bytes are at `data`, to carry its event's first id. */
void preamble_fold_ids(const struct record *record, uint8_t *data);
