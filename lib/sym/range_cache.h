/*
 * A cache of places by address range: one entry for a function, or for the gap between two.
 *
 * A profile hits many more addresses than functions, so this fits in the CPU's cache where a table
 * by address does not. Addresses are divided into pages, each with a short unordered list of
 * ranges; a range is clipped to its page. A zeroed cache is empty.
 */
#pragma once

#include "base/address_ranges.h"
#include "base/arena.h"
#include "base/map.h"
#include "sym/types.h"

#define RANGE_PAGE_BITS 10
#define RANGE_PAGE_SIZE (1U << RANGE_PAGE_BITS)
#define RANGE_GROUP_PAGES 64
#define RANGES_PER_PAGE 4

/* One cache line. Unused entries have a count of 0. */
struct range_cache_page {
	uint16_t first[RANGES_PER_PAGE], count[RANGES_PER_PAGE]; /* within the page */
	const struct place *places[RANGES_PER_PAGE];
	struct range_cache_page *more;
} __attribute__((aligned(64)));

/* Neighbouring pages, so that the map is small. */
struct range_cache_group {
	struct range_cache_page pages[RANGE_GROUP_PAGES];
};

struct range_cache {
	struct map groups;
	struct arena storage;
};

static inline const struct place *range_cache_find(const struct range_cache *cache,
						   uint64_t address)
{
	uint64_t number = address >> RANGE_PAGE_BITS;
	const struct range_cache_group *group = map_get(&cache->groups, number / RANGE_GROUP_PAGES);
	const struct range_cache_page *page =
		group ? &group->pages[number % RANGE_GROUP_PAGES] : NULL;
	uint32_t offset = address % RANGE_PAGE_SIZE;

	for (; page; page = page->more) {
		unsigned hits = 0;

		/* No branch for each entry, because the CPU cannot predict which one matches. */
#pragma GCC unroll 4
		for (unsigned i = 0; i < RANGES_PER_PAGE; i++)
			hits |= (unsigned)(offset - page->first[i] < page->count[i]) << i;
		if (hits)
			return page->places[__builtin_ctz(hits)];
	}
	return NULL;
}

void range_cache_add(struct range_cache *cache, uint64_t address, struct valid_range valid,
		     const struct place *place);
void range_cache_free(struct range_cache *cache);

/* Clips a range to the address's page. */
static inline struct valid_range range_cache_clip(uint64_t address, struct valid_range valid)
{
	uint64_t offset = address % RANGE_PAGE_SIZE;

	return (struct valid_range){min_u64(valid.below, offset),
				    min_u64(valid.onward, RANGE_PAGE_SIZE - offset)};
}
