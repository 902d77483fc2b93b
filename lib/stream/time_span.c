#include "stream/time_span.h"

#include <unistd.h>

#include "stream/seal.h"

#define TIME_SPAN_VERSION 1

void time_span_encode(struct buffer *out, struct time_span span)
{
	if (!span.first)
		return;
	buffer_put_u64(out, TIME_SPAN_VERSION);
	buffer_put_u64(out, span.first);
	buffer_put_u64(out, span.last);
}

bool time_span_of_file(int fd, uint64_t size, struct time_span *span)
{
	uint8_t tail[SEAL_LEAST_SIZE];
	uint64_t offset = size - sizeof(tail);
	struct seal seal;

	/* The position counts from the stream's start, so it shows that no other comes before. */
	if (size < sizeof(tail) || pread(fd, tail, sizeof(tail), (off_t)offset) != sizeof(tail) ||
	    !seal_parse(span_of(tail, sizeof(tail)), false, &seal) ||
	    seal.version != SEAL_VERSION || seal.kind != SEAL_CLOSE || seal.position != offset)
		return false;

	struct cursor body = cursor_over(seal.body);

	uint64_t version = cursor_u64(&body), first = cursor_u64(&body), last = cursor_u64(&body);

	if (version == TIME_SPAN_VERSION && first && first <= last)
		*span = (struct time_span){first, last};
	return true;
}
