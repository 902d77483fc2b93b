/*
 * A set-associative cache from a stack to its number in a profile. A hit reads one cache line.
 *
 * A key is a 96-bit hash, so collisions are too rare to check for. It is made from the sample's
 * origin and the pointers to its places. Sampled addresses seldom recur but their callers do, so
 * two more kinds of key save looking the callers up: one leads from their addresses to some stack
 * that has them, and one from that stack to its sibling with another innermost location.
 *
 * A full set evicts its oldest entry. A zeroed cache is empty.
 */
#pragma once

#include "session/session.h"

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

struct fingerprint {
	uint64_t high, low;
};

static inline struct fingerprint fingerprint_start(uint64_t seed)
{
	return (struct fingerprint){seed * 0xff51afd7ed558ccdULL, ~(seed * 0xff51afd7ed558ccdULL)};
}

static inline void fingerprint_add(struct fingerprint *hash, uint64_t word)
{
	hash->high = ((hash->high >> 32 | hash->high << 32) ^ word) * 0x9e3779b97f4a7c15ULL;
	hash->low = ((hash->low >> 37 | hash->low << 27) + word) * 0xc4ceb9fe1a85ec53ULL;
}

static inline struct stack_cache_entry fingerprint_key(struct fingerprint hash)
{
	return (struct stack_cache_entry){.high = hash.high | 1, .low = (uint32_t)(hash.low >> 32)};
}

static inline struct stack_cache_entry stack_fingerprint(uint32_t origin, const struct stack *stack)
{
	struct fingerprint hash = fingerprint_start((uint64_t)origin << 1 | stack->cut);

	for (size_t i = 0; i < stack->count; i++)
		fingerprint_add(&hash, (uintptr_t)stack->frames[i].place);
	return fingerprint_key(hash);
}

/* Whether the stack is the sampled address, and then callers that follow from the chain alone. */
static inline bool has_plain_chain(const struct session_options *options,
				   const struct sample *sample)
{
	bool in_user = sample->cpumode == PERF_RECORD_MISC_USER;

	return sample->callchain.count >= 2 && !sample->has_extras && !options->ip_only &&
	       (in_user || (sample->cpumode == PERF_RECORD_MISC_KERNEL && !options->hide_kernel)) &&
	       words_at(sample->callchain, 0) ==
		       (uint64_t)(in_user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL) &&
	       words_at(sample->callchain, 1) == sample->ip && !callchain_is_marker(sample->ip);
}

/*
 * It grows with each frame whose name may change, and with each stack that the session counts. If
 * it grew while a stack was built, its callers must not be cached.
 */
static inline uint64_t unrepeatable_work(const struct session *session)
{
	const uint64_t *ends = session->stacks.chains.ends;

	return resolver_uncached_frames(session->resolver) + ends[UNWIND_CUT] +
	       ends[UNWIND_EARLIER];
}

/*
 * `chain` is as it was recorded; its second entry is the sampled address, which is left out.
 * `detail` is whatever else the cached result depends on.
 */
static inline struct stack_cache_entry callers_fingerprint(uint64_t detail, struct words chain,
							   struct frame_versions versions)
{
	struct fingerprint hash = fingerprint_start(words_at(chain, 0));

	fingerprint_add(&hash, detail);
	fingerprint_add(&hash, versions.user);
	fingerprint_add(&hash, versions.kernel);
	fingerprint_add(&hash, versions.names);
	for (size_t i = 2; i < chain.count; i++)
		fingerprint_add(&hash, words_at(chain, i));
	return fingerprint_key(hash);
}

/* Of the stack that is like the one of that number, but for its innermost location. */
static inline struct stack_cache_entry sibling_fingerprint(uint32_t number, uint32_t location)
{
	struct fingerprint hash = fingerprint_start(1ULL << 40 | number);

	fingerprint_add(&hash, location);
	return fingerprint_key(hash);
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
