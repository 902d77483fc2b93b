/*
 * The records before the first sample. They describe the events, the host and the kernel's code.
 *
 * An ATTR record holds about 8,000 ids, and stock perf reads a second ATTR as a second event. If an
 * event has more ids than that, ids are folded: the stream lists only each event's first id, and
 * every record is rewritten to carry it.
 */
#pragma once

#include "record/bpf_programs.h"
#include "record/counters.h"
#include "stream/write/writer.h"

struct record_preamble {
	struct stream_header header; /* knows every id, folded or not */
	bool folds_ids;
	const struct event *runqueue; /* with --wall; else NULL */
	struct buffer tracing_data;
	struct buffer notes; /* the guests, the labels and the first clock note */
	struct bpf_scan bpf; /* at the start; the drain goes on from there */
	const struct settings *settings;
};

/* Also sets each planned event's `event`. Reports its own failure; free the preamble either way. */
bool record_preamble_prepare(struct record_preamble *preamble, struct record_plan *plan,
			     const struct counters *counters, const struct settings *settings);
/* A queue_preamble_writer. It only reads, so it is safe on the writing thread. */
void record_preamble_write(void *preamble, struct writer *writer);
void record_preamble_free(struct record_preamble *preamble);

/* Rewrites the record, whose bytes are at `data`, to carry another id of its event. */
void record_set_id(const struct record *record, uint8_t *data, uint64_t id);
