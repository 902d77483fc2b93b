/*
 * Two small direct-mapped caches that answer most look-ups from the ip alone.
 *
 * Return addresses recur, so whole frames are cached by ip. Sampled addresses seldom recur, but
 * their mappings do, so for them the way from an ip to its binary's range cache is cached too.
 *
 * An entry's tag is its address space's version and its lookup variant, so a new mapping makes old
 * entries miss. Tag 0 is never stored. Clear the cache when a binary's places change.
 */
#pragma once

#include "sym/range_cache.h"

#define CACHED_FRAME_BITS 12
#define CACHED_MAPPING_BITS 8
#define MAPPING_REGION_BITS 20 /* ips that agree above these bits share a slot */

struct cached_frame {
	uint64_t tag;
	struct frame frame;
};

struct cached_mapping {
	uint64_t tag, start, size;
	uint64_t bias; /* a frame's address less its ip */
	const struct range_cache *places;
};

struct frame_cache {
	struct cached_mapping mappings[1 << CACHED_MAPPING_BITS];
	struct cached_frame frames[1 << CACHED_FRAME_BITS];
	bool is_used;
	uint64_t clears;
};

static inline struct cached_frame *frame_cache_slot(struct frame_cache *cache, uint64_t ip,
						    unsigned variant)
{
	return &cache->frames[(ip * 2 + variant) * 0x9e3779b97f4a7c15ULL >>
			      (64 - CACHED_FRAME_BITS)];
}

static inline struct cached_mapping *frame_cache_mapping_slot(struct frame_cache *cache,
							      uint64_t tag, uint64_t ip)
{
	uint64_t key = tag << 36 ^ ip >> MAPPING_REGION_BITS;

	return &cache->mappings[key * 0x9e3779b97f4a7c15ULL >> (64 - CACHED_MAPPING_BITS)];
}

static inline void frame_cache_clear(struct frame_cache *cache)
{
	if (!cache->is_used)
		return;
	memset(cache, 0, offsetof(struct frame_cache, clears));
	cache->clears++;
}
