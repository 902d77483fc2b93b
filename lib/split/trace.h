/*
 * Keeps hardware trace in the same piece as the records that it needs to be decoded.
 *
 * An AUXTRACE has no time, so it can come long before or after the switches and AUX records of its
 * ring. One that is early waits here for its last AUX record. For one that is late, a new piece
 * repeats those records of each ring whose trace has not been written yet. Payloads keep their
 * order. A zeroed structure is empty.
 */
#pragma once

#include "base/map.h"
#include "session/consumer.h"

struct piece_trace {
	bool is_traced, is_snapshot, by_thread;
	struct map rings; /* by CPU or tid */
	struct waiting_payload *oldest, *newest, *released;
	uint64_t waiting_size;
};

/* Takes every record but samples, after it has been written. */
void piece_trace_learn(struct piece_trace *trace, const struct step *step);
/* Copies an AUXTRACE, or returns false if it is to be written at once. */
bool piece_trace_hold(struct piece_trace *trace, const struct record *record);
/* The next AUXTRACE that may be written, or with `all` any. It lasts until the next call. */
const struct record *piece_trace_release(struct piece_trace *trace, bool all);
/* Appends the records that a new piece must repeat. */
void piece_trace_repeat(const struct piece_trace *trace, struct buffer *out);
/* Every AUXTRACE must have been released. Leaves it empty. */
void piece_trace_free(struct piece_trace *trace);
