/*
 * The numbers of recently seen stacks, found in one cache line and without reading a place.
 *
 * A stack is known by a 96-bit fingerprint of its context and of its places' addresses in memory.
 * A recording does not choose those, and a chance match is rarer than a fault of the hardware. The
 * size is fixed; a full bucket forgets its oldest entry. A zeroed memo is empty.
 */
#pragma once

#include "session/stack.h"

#define MEMO_BITS 13
#define MEMO_WAYS 4

struct memo_entry {
	uint64_t high; /* never 0 */
	uint32_t low;
	uint32_t number;
};

struct memo_bucket {
	struct memo_entry entries[MEMO_WAYS];
};

struct memo {
	struct memo_bucket *buckets;
};

static inline struct memo_entry memo_fingerprint(uint32_t context, const struct stack *stack)
{
	uint64_t high = ((uint64_t)context << 1 | stack->cut) * 0xff51afd7ed558ccdULL, low = ~high;

	for (size_t i = 0; i < stack->count; i++) {
		uint64_t place = (uintptr_t)stack->frames[i].place;

		high = ((high >> 32 | high << 32) ^ place) * 0x9e3779b97f4a7c15ULL;
		low = ((low >> 37 | low << 27) + place) * 0xc4ceb9fe1a85ec53ULL;
	}
	return (struct memo_entry){.high = high | 1, .low = (uint32_t)(low >> 32)};
}

static inline struct memo_entry *memo_entries(const struct memo *memo, struct memo_entry print)
{
	return memo->buckets[print.high >> (64 - MEMO_BITS)].entries;
}

static inline void memo_prefetch(const struct memo *memo, struct memo_entry print)
{
	if (likely(memo->buckets))
		__builtin_prefetch(memo_entries(memo, print));
}

static inline const struct memo_entry *memo_find(const struct memo *memo, struct memo_entry print)
{
	if (unlikely(!memo->buckets))
		return NULL;

	const struct memo_entry *entries = memo_entries(memo, print);
	size_t way = 0;

	/* Without a branch, since which way matches cannot be predicted. */
	for (size_t i = 1; i < MEMO_WAYS; i++)
		way = entries[i].high == print.high ? i : way;
	return entries[way].high == print.high && entries[way].low == print.low ? &entries[way]
										: NULL;
}

static inline void memo_add(struct memo *memo, struct memo_entry entry)
{
	if (!memo->buckets) {
		size_t size = sizeof(*memo->buckets) << MEMO_BITS;

		memo->buckets = aligned_alloc(sizeof(*memo->buckets), size);
		if (!memo->buckets)
			memory_exhausted();
		memset(memo->buckets, 0, size);
	}

	struct memo_entry *entries = memo_entries(memo, entry);

	memmove(entries + 1, entries, (MEMO_WAYS - 1) * sizeof(*entries));
	entries[0] = entry;
}

static inline void memo_free(struct memo *memo)
{
	free(memo->buckets);
	memo->buckets = NULL;
}
