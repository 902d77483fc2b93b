/*
 * Maps the events of several streams to those of the merged stream.
 *
 * Equal events become one. Colliding ids are replaced, as are tracepoint ids that stand for
 * different formats. If the events do not all have their id at the same offset, all of them gain
 * PERF_SAMPLE_IDENTIFIER. Records that need none of these changes stay as they are.
 */
#pragma once

#include "stream/tracing.h"
#include "stream/write/writer.h"

/* One input's part of the plan. */
struct translation {
	const struct stream_header *header;
	VECTOR(struct event *) events; /* the merged event, by the input's event index */
	struct map ids;                /* every id that the input declares, to its merged id */
	VECTOR(uint64_t) first_ids;    /* by the input's event index: used for a missing id */
	bool is_identity;              /* its kernel records need no change */
};

struct merge_plan {
	VECTOR(struct translation) inputs;
	VECTOR(struct event *) events;
	struct map events_by_id;
	uint64_t next_free_id;
	struct buffer tracing_data;
	struct buffer scratch;
};

/* The headers must outlive the plan. */
void merge_plan_make(struct merge_plan *plan, const struct stream_header *const *headers,
		     size_t count);
void merge_plan_free(struct merge_plan *plan);
/* Writes the merged ATTRs, features and tracing data. */
void merge_plan_write_preamble(struct merge_plan *plan, struct writer *writer);
/* Rewrites `record`, from the given input, for the merged stream. False if it grows too large. */
bool merge_plan_translate(struct merge_plan *plan, size_t input, struct record *record);
