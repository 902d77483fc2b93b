/*
 * Places by stretches of addresses that all have one answer, such as a function or the gap between
 * two. A profile hits many times more addresses than functions, so this stays in the CPU's cache
 * where a table by address does not.
 *
 * Each page has a short unordered list; a stretch is cut at the page's edges. Zeroed is empty.
 */
#pragma once

#include "base/map.h"
#include "sym/ranges.h"
#include "sym/resolver.h"

#define EXTENT_PAGE_BITS 10
#define EXTENT_PAGE_SIZE (1U << EXTENT_PAGE_BITS)
#define EXTENT_GROUP_PAGES 64

struct extent_entry {
	uint32_t first, count; /* within the page */
	const struct place *place;
};

struct extent_page {
	uint32_t count, capacity;
	struct extent_entry entries[];
};

/* Neighbouring pages, so that the map is small. */
struct extent_group {
	struct extent_page *pages[EXTENT_GROUP_PAGES];
};

struct extents {
	struct map groups;
};

static inline const struct place *extents_find(const struct extents *extents, uint64_t address)
{
	uint64_t number = address >> EXTENT_PAGE_BITS;
	const struct extent_group *group = map_get(&extents->groups, number / EXTENT_GROUP_PAGES);
	const struct extent_page *page = group ? group->pages[number % EXTENT_GROUP_PAGES] : NULL;
	uint32_t offset = address % EXTENT_PAGE_SIZE;

	for (uint32_t i = 0; page && i < page->count; i++) {
		if (offset - page->entries[i].first < page->entries[i].count)
			return page->entries[i].place;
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
