/*
 * Checks that a record holds all the fields of its type, so that later layers can trust it.
 */
#pragma once

#include "stream/sample.h"

/* For a record in the host's byte order, whose `event` is set if it is a kernel type. */
bool record_is_well_formed(const struct record *record);
/* Where the body of a kernel record ends, or 0 if its type or contents do not tell. */
uint32_t record_body_end(const struct record *record);

/*
 * The rest is for the reader's fast path. A plain sample is well formed and needs no deferred call
 * chain. These two are for events with and without fields beyond COMMON_VARIABLE_FIELDS.
 */
bool extended_sample_is_plain(const struct event *event, struct span bytes);

ALWAYS_INLINE bool body_is_plain(struct cursor body, uint64_t fields)
{
	struct words chain = sample_body_parse(&body, fields).callchain;

	return !body.failed && !callchain_is_deferred(chain);
}

ALWAYS_INLINE bool sample_is_plain(const struct event *event, struct span bytes)
{
	struct cursor cursor = {.at = bytes.data, .end = bytes.data + bytes.size};

	if (unlikely(event->layout.variable & ~COMMON_VARIABLE_FIELDS))
		return extended_sample_is_plain(event, bytes);
	cursor_skip(&cursor, event->layout.fixed_size);
	return body_is_plain(cursor, event->layout.variable);
}
