/*
 * The few definitions that every file needs.
 *
 * A span is a borrowed view of bytes: it owns nothing and promises no alignment, so integers go
 * in and out through the load and store helpers. Those check no bounds; for bytes whose length
 * has not been proven yet, use base/cursor.h.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define NEVER_INLINE static __attribute__((noinline))
/* A function that only prefetches needs this, or GCC may drop its calls as having no effect. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define CACHE_LINE 64
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL
#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct span {
	const uint8_t *data;
	size_t size;
};

static inline struct span span_of(const void *data, size_t size)
{
	return (struct span){data, size};
}

static inline struct span span_of_string(const char *text)
{
	return span_of(text, strlen(text));
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* Spreads keys over the slots of a table that has 2 to the power of `bits`, which is not 0. */
static inline size_t slot_of_key(uint64_t key, unsigned bits)
{
	return (size_t)(key * 0x9e3779b97f4a7c15ULL >> (64 - bits));
}

static inline uint64_t round_up_8(uint64_t size)
{
	return (size + 7) & ~(uint64_t)7;
}

#define DEFINE_LOAD_AND_STORE(bits)                                                                \
	static inline uint##bits##_t load_u##bits(const void *from)                                \
	{                                                                                          \
		uint##bits##_t value;                                                              \
		memcpy(&value, from, sizeof(value));                                               \
		return value;                                                                      \
	}                                                                                          \
	static inline void store_u##bits(void *to, uint##bits##_t value)                           \
	{                                                                                          \
		memcpy(to, &value, sizeof(value));                                                 \
	}
DEFINE_LOAD_AND_STORE(16)
DEFINE_LOAD_AND_STORE(32)
DEFINE_LOAD_AND_STORE(64)
