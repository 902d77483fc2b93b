/*
 * Whole records back to back, as a ring or stream/encode.h gives them. They come from the kernel or
 * from this program, so their sizes are trusted.
 */
#pragma once

#include "stream/header.h"

/* Takes the first record off `batch`. With a NULL header its event is not looked up. */
static inline bool batch_next(struct span *batch, const struct stream_header *header,
			      struct record *record)
{
	if (!batch->size)
		return false;

	size_t size = record_size_at(batch->data);

	*record = record_view(span_of(batch->data, size));
	if (header && record_is_from_kernel(record))
		record->event = header_event_of(header, record);
	*batch = span_of(batch->data + size, batch->size - size);
	return true;
}

/* For thinning a batch in place: moves a record down to `*end`, and advances that past it. */
static inline void batch_keep(uint8_t **end, const struct record *record)
{
	if (*end != record->data)
		memmove(*end, record->data, record->size);
	*end += record->size;
}
