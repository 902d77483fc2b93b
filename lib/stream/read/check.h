/*
 * Checks that a record holds all the fields of its type, so that later layers can trust it.
 */
#pragma once

#include "stream/read/deferred_chains.h"

/* For a record in the host's byte order, whose `event` is set if it is a kernel type. */
bool record_is_well_formed(const struct record *record);
/* Where the body of a kernel record ends, or 0 if its type or contents do not tell. */
uint32_t record_body_end(const struct record *record);

/* For the reader's fast path: a sample that is well formed and needs no deferred call chain. */
static inline bool sample_is_plain(const struct event *event, const uint8_t *data, uint32_t size)
{
	const struct sample_layout *layout = &event->layout;
	struct cursor cursor = cursor_over(span_of(data, size));
	struct sample sample;

	cursor_skip(&cursor, layout->fixed_size);
	if (!layout->variable)
		return !cursor.failed;
	if (layout->variable == PERF_SAMPLE_RAW) {
		cursor_skip(&cursor, cursor_u32(&cursor));
		return !cursor.failed;
	}
	if (layout->variable == PERF_SAMPLE_CALLCHAIN) {
		struct span chain = cursor_array(&cursor, cursor_u64(&cursor), sizeof(uint64_t));

		return !cursor.failed &&
		       !callchain_is_deferred((struct words){chain.data, chain.size / 8});
	}
	return sample_parse(&(struct record){.data = data, .size = size, .event = event},
			    &sample) &&
	       !callchain_is_deferred(sample.callchain);
}
