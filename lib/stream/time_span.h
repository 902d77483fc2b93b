/*
 * When a piece was recorded. Its closing seal record says so, which lets the reader of a folder
 * order and skip pieces by their last bytes alone. A file that does not say is read in full.
 */
#pragma once

#include "base/buffer.h"

/* Times of day, both included. A zeroed span is empty. */
struct time_span {
	uint64_t first, last;
};

static inline void time_span_add(struct time_span *span, uint64_t time_of_day)
{
	span->first = span->first ? min_u64(span->first, time_of_day) : time_of_day;
	span->last = max_u64(span->last, time_of_day);
}

/* Appends the body of a closing seal record: nothing for an empty span. */
void time_span_encode(struct buffer *out, struct time_span span);
/* Whether the file ends as one sealed stream does. Sets `span` if its last record has one. */
bool time_span_of_file(int fd, uint64_t size, struct time_span *span);
