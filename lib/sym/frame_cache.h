/*
 * Two small direct-mapped caches that answer most look-ups from the ip alone.
 *
 * Return addresses recur, so whole frames are cached by ip. Sampled addresses seldom recur, but
 * their mappings do, so for them the way from an ip to its binary's place cache is cached too.
 *
 * An entry's tag is its address space's version and its lookup variant, so a mapping that matters
 * makes old entries miss. Tag 0 is never stored. Clear the cache when a binary's places change.
 */
#pragma once

#include "sym/places.h"

#define CACHED_FRAME_BITS 12
#define CACHED_MAPPING_BITS 8
#define MAPPING_REGION_BITS 20 /* ips that agree above these bits share a slot */

struct cached_frame {
	uint64_t tag, ip, address;
	uint32_t place_id;
};

/* The part of a mapping that lies in one region. */
struct cached_mapping {
	uint64_t tag, start, size;
	uint64_t bias; /* a frame's address less its ip */
	const struct place_cache *places;
	uint64_t first_group; /* the number of the group that `start` falls in */
	/* Copied from `places` on first use. */
	const struct range_page *groups[(1 << (MAPPING_REGION_BITS - RANGE_GROUP_BITS)) + 2];
};

struct frame_cache {
	struct cached_mapping mappings[1 << CACHED_MAPPING_BITS];
	struct cached_frame frames[1 << CACHED_FRAME_BITS];
	bool is_used;
	uint64_t clears;
};

/* 0 if nothing can be cached, as just after an exec, when there are two address spaces. */
static inline uint64_t frame_cache_version(const struct machine *machine,
					   const struct process *process, unsigned cpumode)
{
	if (likely(cpumode == PERF_RECORD_MISC_USER))
		return likely(process && !process->before_exec.root) ? process->space.code_version
								     : 0;
	return cpumode == PERF_RECORD_MISC_KERNEL ? machine->kernel.version : 0;
}

static inline uint64_t frame_cache_tag(uint64_t version, unsigned variant)
{
	return version ? version * LOOKUP_VARIANTS + variant : 0;
}

static inline struct cached_frame *frame_cache_slot(struct frame_cache *cache, uint64_t tag,
						    uint64_t ip)
{
	return &cache->frames[slot_of_key(ip * 2 + tag % LOOKUP_VARIANTS, CACHED_FRAME_BITS)];
}

static inline struct cached_mapping *frame_cache_mapping_slot(struct frame_cache *cache,
							      uint64_t tag, uint64_t ip)
{
	uint64_t key = tag << 36 ^ ip >> MAPPING_REGION_BITS;

	return &cache->mappings[slot_of_key(key, CACHED_MAPPING_BITS)];
}

/* These two return NULL for a miss. */
static inline const struct cached_frame *frame_cache_find(struct frame_cache *cache, uint64_t tag,
							  uint64_t ip)
{
	const struct cached_frame *slot = frame_cache_slot(cache, tag, ip);

	return slot->ip == ip && slot->tag == tag && tag ? slot : NULL;
}

static inline struct cached_mapping *frame_cache_find_mapping(struct frame_cache *cache,
							      uint64_t tag, uint64_t ip)
{
	struct cached_mapping *slot = frame_cache_mapping_slot(cache, tag, ip);

	return slot->tag == tag && ip - slot->start < slot->size ? slot : NULL;
}

/* As place_cache_page(), for an address in the mapping. */
static inline const struct range_page *cached_mapping_page(struct cached_mapping *mapping,
							   uint64_t address)
{
	const struct range_page **group =
		&mapping->groups[(address >> RANGE_GROUP_BITS) - mapping->first_group];

	if (unlikely(!*group) && !(*group = place_cache_group(mapping->places, address)))
		return NULL;
	return range_page_in(*group, address);
}

static inline void frame_cache_clear(struct frame_cache *cache)
{
	if (!cache->is_used)
		return;
	memset(cache, 0, offsetof(struct frame_cache, clears));
	cache->clears++;
}
