/*
 * A set-associative cache from a stack to its number in a profile. A hit reads one cache line.
 *
 * The key is a 96-bit hash of the sample's origin and of the pointers to its places. A recording
 * cannot choose those, so collisions are too rare to check for. A full set evicts its oldest
 * entry. A zeroed cache is empty.
 */
#pragma once

#include "session/stack.h"

#define STACK_CACHE_BITS 13
#define STACK_CACHE_WAYS 4

struct stack_cache_entry {
	uint64_t high; /* never 0 */
	uint32_t low;
	uint32_t number;
};

struct stack_cache_set {
	struct stack_cache_entry entries[STACK_CACHE_WAYS];
};

struct stack_cache {
	struct stack_cache_set *sets;
};

static inline struct stack_cache_entry stack_fingerprint(uint32_t origin, const struct stack *stack)
{
	uint64_t high = ((uint64_t)origin << 1 | stack->cut) * 0xff51afd7ed558ccdULL, low = ~high;

	for (size_t i = 0; i < stack->count; i++) {
		uint64_t place = (uintptr_t)stack->frames[i].place;

		high = ((high >> 32 | high << 32) ^ place) * 0x9e3779b97f4a7c15ULL;
		low = ((low >> 37 | low << 27) + place) * 0xc4ceb9fe1a85ec53ULL;
	}
	return (struct stack_cache_entry){.high = high | 1, .low = (uint32_t)(low >> 32)};
}

static inline struct stack_cache_entry *stack_cache_set_of(const struct stack_cache *cache,
							   struct stack_cache_entry key)
{
	return cache->sets[key.high >> (64 - STACK_CACHE_BITS)].entries;
}

static inline void stack_cache_prefetch(const struct stack_cache *cache,
					struct stack_cache_entry key)
{
	if (likely(cache->sets))
		__builtin_prefetch(stack_cache_set_of(cache, key));
}

static inline const struct stack_cache_entry *stack_cache_find(const struct stack_cache *cache,
							       struct stack_cache_entry key)
{
	if (unlikely(!cache->sets))
		return NULL;

	const struct stack_cache_entry *entries = stack_cache_set_of(cache, key);
	size_t way = 0;

	/* Without a branch, since which way matches cannot be predicted. */
	for (size_t i = 1; i < STACK_CACHE_WAYS; i++)
		way = entries[i].high == key.high ? i : way;
	return entries[way].high == key.high && entries[way].low == key.low ? &entries[way] : NULL;
}

static inline void stack_cache_add(struct stack_cache *cache, struct stack_cache_entry entry)
{
	if (!cache->sets) {
		size_t size = sizeof(*cache->sets) << STACK_CACHE_BITS;

		cache->sets = aligned_alloc(sizeof(*cache->sets), size);
		if (!cache->sets)
			memory_exhausted();
		memset(cache->sets, 0, size);
	}

	struct stack_cache_entry *entries = stack_cache_set_of(cache, entry);

	memmove(entries + 1, entries, (STACK_CACHE_WAYS - 1) * sizeof(*entries));
	entries[0] = entry;
}

static inline void stack_cache_free(struct stack_cache *cache)
{
	free(cache->sets);
	cache->sets = NULL;
}
