/*
 * Merges the rings' trace with the recording's own records, which come in time order.
 *
 * Trace with times is decoded up to each record's time. Without them, an AUX record says how much
 * of a ring had been written by then. A CPU's ring is decoded at once, for the thread that the
 * record names. A thread's ring waits until its code is about to change or it exits, since the
 * mappings that other threads made may still be to come.
 */
#pragma once

#include "decode/decoding.h"

struct replay {
	struct decoding *decoding;
	const struct decoder *decoder;
	const struct output *output; /* decoding stops once it has failed */
	uint64_t earliest;           /* no ring has trace before this time */
	bool mixes_threads;          /* in a span of untimed trace */
};

void replay_begin(struct replay *replay);
/* Decodes the trace that comes before the record, and then applies and writes the record. */
void replay_record(struct replay *replay, const struct record *record);
/* Decodes what is left. */
void replay_end(struct replay *replay);
