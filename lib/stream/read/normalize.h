/*
 * Turns a record as it was written into one that stream/read/reader.h guarantees. This finds its
 * event, converts its byte order, unwraps carried records, fixes known mistakes of some writers,
 * checks the result and applies it to the header.
 */
#pragma once

#include "stream/header.h"
#include "stream/read/source.h"

enum normalize_result {
	NORMALIZE_DELIVER,
	NORMALIZE_DROP,       /* consumed, or reported as damage */
	NORMALIZE_UNDECLARED, /* its event is not known yet; the record is unchanged */
};

struct normalizer {
	struct stream_header *header;
	struct buffer copy; /* holds the record once it had to be changed */
	struct buffer carried;
	uint32_t carried_size;
	struct buffer added; /* records made to follow the last one */
	struct span added_left;
	bool tracing_data_is_malformed;
	bool took_stray_sample; /* see header_id_is_stray() */
};

/* The event of a kernel record that is still in the writer's byte order, or NULL. */
const struct event *normalize_find_event(const struct stream_header *header,
					 const struct record *record);
enum normalize_result normalize_record(struct normalizer *normalizer, struct source *source,
				       struct record *record);
/* A record that was added, and must be delivered before the next one is normalized. */
bool normalize_next_added(struct normalizer *normalizer, struct record *record);
/* Reports what is still missing at the end of the stream, and resets for the next. */
void normalize_end_stream(struct normalizer *normalizer, struct source *source);
void normalizer_free(struct normalizer *normalizer);
