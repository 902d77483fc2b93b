/*
 * A growable run of bytes in which records and text are built. A zeroed buffer is empty. Growing
 * moves the bytes. Integers are appended in the host's order; base/text.h appends them as text.
 */
#pragma once

#include "base/common.h"

struct buffer {
	uint8_t *data;
	size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);
/* Leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);

/* Room for `extra` bytes at the end. The caller adds what it used to `size`. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (unlikely(extra >= buffer->capacity - buffer->size))
		buffer_grow(buffer, extra);
	return buffer->data + buffer->size;
}

/* Lengthens the buffer by `extra` bytes, for the caller to fill. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t extra)
{
	uint8_t *room = buffer_reserve(buffer, extra);

	buffer->size += extra;
	return room;
}

static inline void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_put_span(struct buffer *buffer, struct span bytes)
{
	buffer_put(buffer, bytes.data, bytes.size);
}

/* Without its NUL. */
static inline void buffer_put_string(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text));
}

static inline void buffer_put_byte(struct buffer *buffer, uint8_t byte)
{
	*buffer_extend(buffer, 1) = byte;
}

static inline void buffer_fill(struct buffer *buffer, uint8_t byte, size_t count)
{
	memset(buffer_extend(buffer, count), byte, count);
}

static inline void buffer_put_u16(struct buffer *buffer, uint16_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

static inline void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

static inline void buffer_put_u64(struct buffer *buffer, uint64_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

/* The low `size` bytes of `value`, in the given byte order. */
static inline void buffer_put_ordered(struct buffer *buffer, uint64_t value, unsigned size,
				      bool big_endian)
{
	for (unsigned i = 0; i < size; i++)
		buffer_put_byte(buffer, (uint8_t)(value >> 8 * (big_endian ? size - 1 - i : i)));
}

/* Unsigned LEB128. */
static inline void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_put_byte(buffer, (uint8_t)(value | 0x80));
	buffer_put_byte(buffer, (uint8_t)value);
}

static inline struct span buffer_span(const struct buffer *buffer)
{
	return span_of(buffer->data, buffer->size);
}

/* The contents as a C string, valid until the buffer changes. */
static inline const char *buffer_string(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return (const char *)buffer->data;
}
