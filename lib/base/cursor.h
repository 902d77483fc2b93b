/*
 * The one way to read untrusted bytes.
 *
 * A cursor never moves outside its span. A read that does not fit sets `failed`, moves the cursor
 * to the end and yields zero or an empty view; so does every later read. Parse a whole structure,
 * then test `failed` once. A loop over an untrusted count must test it too, or use cursor_array().
 */
#pragma once

#include "base/common.h"

struct cursor {
	const uint8_t *at, *end;
	bool swap; /* integers are in the other byte order */
	bool failed;
};

static inline struct cursor cursor_swapped(struct span bytes, bool swap)
{
	const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";

	return (struct cursor){.at = start, .end = start + bytes.size, .swap = swap};
}

static inline struct cursor cursor_over(struct span bytes)
{
	return cursor_swapped(bytes, false);
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

static inline struct span cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (unlikely(size > cursor_left(cursor))) {
		cursor_fail(cursor);
		return span_of(cursor->at, 0);
	}
	cursor->at += size;
	return span_of(cursor->at - size, size);
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
	(void)cursor_bytes(cursor, size);
}

static inline struct span cursor_rest(struct cursor *cursor)
{
	return cursor_bytes(cursor, cursor_left(cursor));
}

static inline struct span cursor_array(struct cursor *cursor, uint64_t count, uint64_t item_size)
{
	uint64_t size;

	if (unlikely(__builtin_mul_overflow(count, item_size, &size)))
		size = UINT64_MAX;
	return cursor_bytes(cursor, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	struct span bytes = cursor_bytes(cursor, 1);

	return likely(bytes.size) ? bytes.data[0] : 0;
}

#define DEFINE_CURSOR_READ(bits)                                                                   \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                         \
	{                                                                                          \
		struct span bytes = cursor_bytes(cursor, (bits) / 8);                              \
		uint##bits##_t value = likely(bytes.size) ? load_u##bits(bytes.data) : 0;          \
		return unlikely(cursor->swap) ? __builtin_bswap##bits(value) : value;              \
	}
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

/* A NUL-terminated string, in place. Without a NUL it fails and yields "". */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *start = cursor->at;
	const uint8_t *nul = memchr(start, 0, cursor_left(cursor));

	if (!nul) {
		cursor_fail(cursor);
		return "";
	}
	cursor->at = nul + 1;
	return (const char *)start;
}

/* A text field of `size` bytes, up to its first NUL if it has one. */
static inline struct span cursor_text(struct cursor *cursor, uint64_t size)
{
	struct span field = cursor_bytes(cursor, size);

	return span_of(field.data, strnlen((const char *)field.data, field.size));
}
