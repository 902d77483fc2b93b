/*
 * pdecode's output: the recording's own records, and the samples that are synthesized from trace.
 *
 * The output has the recording's events, in their order, and then the synthesized ones. Readers can
 * tell events apart only if all keep their ids in one place, so every event gets
 * PERF_SAMPLE_IDENTIFIER, and records that lack it are rewritten. Records are written in the order
 * given, with rounds that keep a reader from moving one that has no time ahead of the others.
 */
#pragma once

#include "stream/sample.h"
#include "stream/write/writer.h"

struct synth {
	struct writer *writer;
	const struct stream_header *header;
	VECTOR(struct event *) events;
	uint64_t next_id;
	uint64_t skip;     /* synthesized samples that are still to be left out */
	uint64_t count;    /* of those that were made */
	bool out_of_order; /* times may go back, so no round can be promised */
	struct buffer samples, scratch;
	size_t timed_bytes; /* since the last rounds */
};

/* `traced` is the event whose trace is decoded. */
void synth_init(struct synth *synth, struct writer *writer, const struct stream_header *header,
		const struct event *traced);
/* Writes what is waiting. */
void synth_finish(struct synth *synth);

/* Both come before synth_declare(). A NULL name is derived from the attr. */
const struct event *synth_add_event(struct synth *synth, const struct perf_event_attr *attr,
				    const char *name);
/* Gives one of the recording's events more sample fields. */
void synth_add_fields(struct synth *synth, const struct event *event, uint64_t fields);
/* Writes the ATTR records and the new events' names. */
void synth_declare(struct synth *synth);

/* Sets the sample's id. */
void synth_sample(struct synth *synth, const struct event *event, struct sample *sample);
/* One of the recording's records, or an error. `changed` replaces a sample's fields, or is NULL. */
void synth_pass(struct synth *synth, const struct record *record, const struct sample *changed);
