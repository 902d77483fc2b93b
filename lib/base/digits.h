/*
 * Text for the innermost loops, written through a bare pointer.
 *
 * Each function returns the end of what it wrote, but may overwrite up to TEXT_SLACK bytes beyond
 * it, because a store of a fixed size is much cheaper. text_open() reserves that room.
 */
#pragma once

#include <endian.h>

#include "base/buffer.h"

#define TEXT_SLACK 64

static inline uint8_t *text_open(struct buffer *out, size_t most)
{
	return buffer_reserve(out, most + TEXT_SLACK);
}

static inline void text_close(struct buffer *out, const uint8_t *end)
{
	out->size = (size_t)(end - out->data);
}

/* TEXT_SLACK bytes at `text` must be readable, however short it is. */
static inline uint8_t *put_padded_text(uint8_t *at, struct span text)
{
	if (likely(text.size <= TEXT_SLACK))
		memcpy(at, text.data, TEXT_SLACK);
	else
		memcpy(at, text.data, text.size);
	return at + text.size;
}

static inline uint64_t eight_hex_digits(uint32_t value)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t nibbles = value;

	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
	nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;

	uint64_t letters = (nibbles + 6 * ones) >> 4 & ones;

	return htobe64(nibbles + '0' * ones + ('a' - '0' - 10) * letters);
}

static inline unsigned hex_length(uint64_t value)
{
	return (67 - __builtin_clzll(value | 1)) / 4;
}

static inline uint8_t *put_hex(uint8_t *at, uint64_t value)
{
	unsigned length = hex_length(value);

	value <<= 64 - 4 * length;
	store_u64(at, eight_hex_digits(value >> 32));
	if (length > 8)
		store_u64(at + 8, eight_hex_digits((uint32_t)value));
	return at + length;
}

/* Right-aligned in 16 columns. */
static inline uint8_t *put_address(uint8_t *at, uint64_t value)
{
	memset(at, ' ', 16);
	return put_hex(at + 16 - hex_length(value), value);
}

/* The last `count` of the eight digits of a value below 100,000,000. */
static inline uint8_t *put_low_digits(uint8_t *at, uint32_t value, unsigned count)
{
	/* Divides by 10000, 100 and 10 within one word. Each multiply and shift is a division. */
	uint64_t lanes = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = lanes * 10486 >> 20 & 0x0000007f0000007f;

	lanes = high | (lanes - high * 100) << 16;
	high = lanes * 103 >> 10 & 0x000f000f000f000f;
	lanes = high | (lanes - high * 10) << 8;
	store_u64(at, htole64((lanes + 0x3030303030303030) >> 8 * (8 - count)));
	return at + count;
}
