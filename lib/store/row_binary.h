/*
 * ClickHouse's RowBinary: the columns of each row in turn, with nothing between rows. Numbers are
 * little-endian. A string is a LEB128 size and its bytes; an array, a LEB128 count and its items.
 */
#pragma once

#include <endian.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"

static inline void row_put_u16(struct buffer *row, uint16_t value)
{
	buffer_put_u16(row, htole16(value));
}

static inline void row_put_u32(struct buffer *row, uint32_t value)
{
	buffer_put_u32(row, htole32(value));
}

static inline void row_put_u64(struct buffer *row, uint64_t value)
{
	buffer_put_u64(row, htole64(value));
}

static inline void row_put_float(struct buffer *row, float value)
{
	row_put_u32(row, load_u32(&value));
}

static inline void row_put_span(struct buffer *row, struct span text)
{
	buffer_put_varint(row, text.size);
	buffer_put_span(row, text);
}

/* NULL is stored as the empty string. */
static inline void row_put_string(struct buffer *row, const char *text)
{
	row_put_span(row, span_of_string(text ?: ""));
}

static inline struct cursor rows_over(struct span rows)
{
	return cursor_swapped(rows, HOST_IS_BIG_ENDIAN);
}

static inline double row_double(struct cursor *row)
{
	double value;

	store_u64(&value, cursor_u64(row));
	return value;
}

static inline struct span row_span(struct cursor *row)
{
	return cursor_bytes(row, cursor_varint(row));
}

static inline const char *row_string(struct cursor *row, struct arena *storage)
{
	return arena_copy(storage, row_span(row));
}
