/*
 * The reader's upper half: from a record as it was written to one that keeps stream/read/reader.h's
 * promises. It finds the event, converts the byte order, unwraps carried records, mends what some
 * writers get wrong, checks the result and teaches it to the header.
 */
#pragma once

#include "stream/header.h"
#include "stream/read/source.h"

enum admission {
	ADMIT_DELIVER,
	ADMIT_DROP,       /* consumed, or reported as damage */
	ADMIT_UNDECLARED, /* its event is not known yet; the record is unchanged */
};

struct admitter {
	struct stream_header *header;
	struct buffer copy; /* holds the record once it had to be changed */
	struct buffer carried;
	uint32_t carried_size;
	struct buffer added; /* records made to follow the last one */
	struct span added_left;
	bool tracing_data_is_malformed;
	bool took_stray_sample; /* for the stream's only event, though its id is another */
};

/* The event of a kernel record that is still in the writer's byte order, or NULL. */
const struct event *admit_find_event(const struct stream_header *header,
				     const struct record *record);
enum admission admit(struct admitter *admitter, struct source *source, struct record *record);
/* A record that must be delivered before the next is admitted. */
bool admit_next_added(struct admitter *admitter, struct record *record);
/* Reports what the end of the stream shows to be missing, and forgets the stream. */
void admit_end_stream(struct admitter *admitter, struct source *source);
void admitter_free(struct admitter *admitter);
