#include "aggregate/stack_cache.h"

const struct stack *stack_cache_build(struct session *session, struct words chain, unsigned lookup,
				      struct stack_cache_entry *key)
{
	const uint64_t *ends = session->stacks.chains.ends;
	uint64_t uncached = resolver_uncached_frames(session->resolver);
	uint64_t cut = ends[UNWIND_CUT], whole = ends[UNWIND_EARLIER];
	const struct stack *stack = session_stack_of(session, chain, lookup, false);

	key->cut = stack->cut;
	key->was_cut = ends[UNWIND_CUT] != cut;
	key->was_unwound = key->was_cut || ends[UNWIND_EARLIER] != whole;
	if (stack->count > 1 && resolver_uncached_frames(session->resolver) != uncached)
		key->high = 0;
	return stack;
}

void stack_cache_add(struct stack_cache *cache, struct stack_cache_entry entry)
{
	if (!cache->sets)
		cache->sets = memory_zeroed_lines(sizeof(*cache->sets) << STACK_CACHE_BITS);

	struct stack_cache_entry *entries = stack_cache_set_of(cache, entry);

	memmove(entries + 1, entries, (STACK_CACHE_WAYS - 1) * sizeof(*entries));
	entries[0] = entry;
}

void stack_cache_free(struct stack_cache *cache)
{
	memory_free_lines(cache->sets);
	cache->sets = NULL;
}
