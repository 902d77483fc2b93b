/*
 * Places by stretches of addresses that all have one answer, such as a function or the gap between
 * two. A profile hits many times more addresses than functions, so this stays in the CPU's cache
 * where a table by address does not.
 *
 * Each page has a short unordered list; a stretch is cut at the page's edges. Zeroed is empty.
 */
#pragma once

#include "base/address_ranges.h"
#include "base/arena.h"
#include "base/map.h"
#include "sym/resolver.h"

#define EXTENT_PAGE_BITS 10
#define EXTENT_PAGE_SIZE (1U << EXTENT_PAGE_BITS)
#define EXTENT_GROUP_PAGES 64
#define EXTENTS_PER_LINE 4

/* One cache line. Unused entries have a count of 0. */
struct extent_page {
	uint16_t first[EXTENTS_PER_LINE], count[EXTENTS_PER_LINE]; /* within the page */
	const struct place *places[EXTENTS_PER_LINE];
	struct extent_page *more;
} __attribute__((aligned(64)));

/* Neighbouring pages, so that the map is small. */
struct extent_group {
	struct extent_page pages[EXTENT_GROUP_PAGES];
};

struct extents {
	struct map groups;
	struct arena storage;
	struct extent_page *spare;
	size_t spare_count;
};

static inline const struct place *extents_find(const struct extents *extents, uint64_t address)
{
	uint64_t number = address >> EXTENT_PAGE_BITS;
	const struct extent_group *group = map_get(&extents->groups, number / EXTENT_GROUP_PAGES);
	const struct extent_page *page = group ? &group->pages[number % EXTENT_GROUP_PAGES] : NULL;
	uint32_t offset = address % EXTENT_PAGE_SIZE;

	for (; page; page = page->more) {
		unsigned hits = 0;

		/* Without a branch for each entry: which one holds it cannot be predicted. */
#pragma GCC unroll 4
		for (unsigned i = 0; i < EXTENTS_PER_LINE; i++)
			hits |= (unsigned)(offset - page->first[i] < page->count[i]) << i;
		if (hits)
			return page->places[__builtin_ctz(hits)];
	}
	return NULL;
}

void extents_add(struct extents *extents, uint64_t address, struct reach reach,
		 const struct place *place);
void extents_free(struct extents *extents);

/* The part of a reach that lies in the address's page. */
static inline struct reach reach_within_page(uint64_t address, struct reach reach)
{
	uint64_t offset = address % EXTENT_PAGE_SIZE;

	return (struct reach){min_u64(reach.below, offset),
			      min_u64(reach.onward, EXTENT_PAGE_SIZE - offset)};
}
