/*
 * The ids of one binary's places, by address or by address range.
 *
 * A range is a function, or the gap between two. A profile hits many more addresses than functions,
 * so ranges fit in the CPU's cache where single addresses do not. Addresses are divided into pages,
 * each with a short unordered list of ranges; a range has an entry in each of its pages. A zeroed
 * cache is empty.
 */
#pragma once

#include "base/address_ranges.h"
#include "base/arena.h"
#include "base/map.h"

#define NO_PLACE UINT32_MAX

#define RANGE_PAGE_BITS 11
#define RANGE_PAGE_SIZE (1U << RANGE_PAGE_BITS)
#define RANGE_GROUP_BITS 16
#define RANGE_GROUP_PAGES (1U << (RANGE_GROUP_BITS - RANGE_PAGE_BITS))
#define RANGES_PER_PAGE 6

typedef int16_t page_offsets __attribute__((vector_size(16)));

/* One cache line. An unused entry ends at 0. */
struct range_page {
	page_offsets first, end;
	uint32_t ids[RANGES_PER_PAGE];
	struct range_page *more;
} __attribute__((aligned(64)));

struct place_cache {
	struct map by_address; /* the id plus one */
	struct map groups;     /* of neighbouring pages, so that the map is small */
	struct arena storage;
};

/* These return NULL if no range lies near the address. */
static inline const struct range_page *place_cache_group(const struct place_cache *cache,
							 uint64_t address)
{
	return map_get(&cache->groups, address >> RANGE_GROUP_BITS);
}

static inline const struct range_page *range_page_in(const struct range_page *group,
						     uint64_t address)
{
	return group ? &group[(address >> RANGE_PAGE_BITS) % RANGE_GROUP_PAGES] : NULL;
}

static inline const struct range_page *place_cache_page(const struct place_cache *cache,
							uint64_t address)
{
	return range_page_in(place_cache_group(cache, address), address);
}

/* `page` is the address's. NO_PLACE if the address is not cached. */
static inline uint32_t place_cache_find_in(const struct place_cache *cache,
					   const struct range_page *page, uint64_t address)
{
	const page_offsets bits = {1, 2, 4, 8, 16, 32};
	int16_t offset = (int16_t)(address % RANGE_PAGE_SIZE);

	/* All entries at once, because the CPU cannot predict which one matches. */
	for (; page; page = page->more) {
		page_offsets hits = ~(page->first > offset) & (page->end > offset) & bits;
		uint64_t lanes = load_u64(&hits) | load_u64((const uint8_t *)&hits + 8);

		if (likely(lanes))
			return page->ids[__builtin_ctzll(lanes * 0x0001000100010001 >> 48)];
	}
	return (uint32_t)map_get_number(&cache->by_address, address) - 1;
}

static inline uint32_t place_cache_find(const struct place_cache *cache, uint64_t address)
{
	return place_cache_find_in(cache, place_cache_page(cache, address), address);
}

void place_cache_add(struct place_cache *cache, uint64_t address, uint32_t id);
/* Adds the part of the range that lies near the address. */
void place_cache_add_range(struct place_cache *cache, uint64_t address, struct valid_range valid,
			   uint32_t id);
void place_cache_free(struct place_cache *cache);
