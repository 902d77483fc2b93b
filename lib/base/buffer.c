#include "base/buffer.h"

#include "base/memory.h"

void buffer_grow(struct buffer *buffer, size_t extra)
{
	if (extra >= SIZE_MAX / 2 - buffer->size)
		memory_exhausted();
	buffer->capacity = max_u64(buffer->size + extra + 1, max_u64(buffer->capacity * 2, 256));
	buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}
