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

typedef int8_t text_vector __attribute__((vector_size(16)));
typedef uint64_t word_vector __attribute__((vector_size(16)));

/* The first eight bytes of each, in turn. Not a function, as not every ABI can pass vectors. */
#define IN_TURN 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#ifdef __clang__
#define interleave(a, b) __builtin_shufflevector(a, b, IN_TURN)
#else
#define interleave(a, b) __builtin_shuffle(a, b, (text_vector){IN_TURN})
#endif

static inline unsigned hex_length(uint64_t value)
{
	return (63 ^ (unsigned)__builtin_clzll(value | 1)) / 4 + 1;
}

static inline uint8_t *put_hex(uint8_t *at, uint64_t value)
{
	unsigned length = hex_length(value);
	word_vector bytes = {htobe64(value << (-4 * length & 63)), 0};
	text_vector digits = interleave((text_vector)(bytes >> 4), (text_vector)bytes) & 15;

	/* The mask is applied to words, or GCC makes a slower selection of it. */
	word_vector letters = (word_vector)(digits > 9) & ('a' - '0' - 10) * 0x0101010101010101;

	digits += '0' + (text_vector)letters;
	memcpy(at, &digits, sizeof(digits));
	return at + length;
}

/* Right-aligned in 16 columns. */
static inline uint8_t *put_address(uint8_t *at, uint64_t value)
{
	memset(at, ' ', 16);
	return put_hex(at + 16 - hex_length(value), value);
}

/* "000", "001" and so on. The byte after each is the number of its leading zeros, 2 at most. */
extern const uint8_t digit_triples[1000][4];

/* For a value below 1000. */
static inline uint8_t *put_three_digits(uint8_t *at, uint32_t value)
{
	memcpy(at, digit_triples[value], 4);
	return at + 3;
}

/* For a value below 1,000,000. */
static inline uint8_t *put_six_digits(uint8_t *at, uint32_t value)
{
	return put_three_digits(put_three_digits(at, value / 1000), value % 1000);
}

uint8_t *put_large_decimal(uint8_t *at, uint64_t value);

static inline uint8_t *put_decimal(uint8_t *at, uint64_t value)
{
	if (value >= 1000)
		return put_large_decimal(at, value);

	unsigned zeros = digit_triples[value][3];
	uint32_t digits = le32toh(load_u32(digit_triples[value]));

	store_u32(at, htole32(digits >> 8 * zeros));
	return at + 3 - zeros;
}

static inline uint8_t *put_signed(uint8_t *at, int64_t value)
{
	*at = '-';
	return put_decimal(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static inline unsigned decimal_length(uint64_t value)
{
	/* Each of these is exact as a double. */
	static const uint64_t powers[] = {0,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
					  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
					  1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
	/* 1233 / 4096 is just under log10(2). */
	unsigned guess = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return guess + (value >= powers[guess]);
}
