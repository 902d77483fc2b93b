/*
 * A set-associative cache from a stack to a number: its own in a profile, or the offset of its
 * text. A hit reads one cache line.
 *
 * A key is a 96-bit hash, so collisions are too rare to check for. One kind is made from the
 * sample's origin and the pointers to its places. Sampled addresses seldom recur but their callers
 * do, so another kind is made from the call chain without the sampled address, and the versions of
 * the mappings. A hit on that saves looking the callers up.
 *
 * A full set evicts its oldest entry. A zeroed cache is empty.
 */
#pragma once

#include "session/batch.h"
#include "session/session.h"

#define STACK_CACHE_BITS 13
#define STACK_CACHE_WAYS 4

struct stack_cache_set {
	struct stack_cache_entry entries[STACK_CACHE_WAYS];
};

struct stack_cache {
	struct stack_cache_set *sets;
};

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

/*
 * The index of the sampled address, if that is the stack's first frame and the callers follow from
 * the rest of the chain alone. Otherwise 0.
 */
static inline size_t chain_leaf_index(const struct session_options *options, struct words chain,
				      unsigned cpumode, uint64_t ip)
{
	bool in_user = cpumode == PERF_RECORD_MISC_USER;
	uint64_t marker = (uint64_t)(in_user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL);

	if (unlikely(chain.count < 2 || words_at(chain, 0) != marker || callchain_is_marker(ip) ||
		     (!in_user && (cpumode != PERF_RECORD_MISC_KERNEL || options->hide_kernel))))
		return 0;
	if (likely(words_at(chain, 1) == ip))
		return 1;
	return in_user && chain.count > 2 && words_at(chain, 1) == marker &&
			       words_at(chain, 2) == ip
		       ? 2
		       : 0;
}

/* Of what the names of any process's callers depend on. */
static inline uint64_t names_fingerprint(struct session *session)
{
	struct fingerprint hash =
		fingerprint_start(resolver_frame_cache(session->resolver)->clears);

	fingerprint_add(&hash, session->machine->kernel.version);
	return hash.high;
}

/* Adds names_fingerprint() and the process's mappings to callchain_fingerprint(). */
static inline struct fingerprint callers_fingerprint(struct fingerprint chain, uint64_t names,
						     const struct process *process)
{
	fingerprint_add(&chain,
			names ^ (process->before_exec.root ? 0 : process->space.code_version));
	return chain;
}

/*
 * The stack of a chain that has a leaf index, or is empty. Notes in `key` what stack_cache_count()
 * needs, or sets its `high` to 0 if the same callers may get other names later.
 */
const struct stack *stack_cache_build(struct session *session, struct words chain, unsigned lookup,
				      struct stack_cache_entry *key);

/* For a hit: counts its samples as the session would have, had it built their stack. */
static inline void stack_cache_count(struct session *session, struct stack_cache_entry entry,
				     uint64_t samples)
{
	if (unlikely(entry.was_unwound))
		session->stacks.chains.ends[entry.was_cut ? UNWIND_CUT : UNWIND_EARLIER] += samples;
}

/* `detail` is whatever else the cached result depends on. */
static inline struct stack_cache_entry fingerprint_key_with(struct fingerprint hash,
							    uint64_t detail)
{
	fingerprint_add(&hash, detail);
	return fingerprint_key(hash);
}

static inline struct stack_cache_entry *stack_cache_set_of(const struct stack_cache *cache,
							   struct stack_cache_entry key)
{
	return cache->sets[key.high >> (64 - STACK_CACHE_BITS)].entries;
}

ALWAYS_INLINE void stack_cache_prefetch(const struct stack_cache *cache,
					struct stack_cache_entry key)
{
	if (likely(cache->sets))
		__builtin_prefetch(stack_cache_set_of(cache, key));
}

/* Fills in the rest of an entry from its key. False if it is not there, or `high` is 0. */
static inline bool stack_cache_find(const struct stack_cache *cache, struct stack_cache_entry *key)
{
	if (unlikely(!cache->sets || !key->high))
		return false;

	const struct stack_cache_entry *entries = stack_cache_set_of(cache, *key);
	size_t way = 0;

	/* Without a branch, since which way matches cannot be predicted. */
#pragma GCC unroll 4
	for (size_t i = 1; i < STACK_CACHE_WAYS; i++)
		way |= i & -(size_t)(entries[i].high == key->high);

	const struct stack_cache_entry *found = &entries[way];

	if (unlikely(found->high != key->high || found->low != key->low))
		return false;
	*key = *found;
	return true;
}

void stack_cache_add(struct stack_cache *cache, struct stack_cache_entry entry);
void stack_cache_free(struct stack_cache *cache);
