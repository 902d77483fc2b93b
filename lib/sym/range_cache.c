#include "sym/range_cache.h"

static void *allocate_aligned(struct range_cache *cache, size_t size)
{
	const size_t alignment = _Alignof(struct range_cache_page);
	uint8_t *room = arena_zeroed(&cache->storage, size + alignment);

	return room + -(uintptr_t)room % alignment;
}

/* The page, or its continuation, that has a free entry. */
static struct range_cache_page *page_with_room(struct range_cache *cache, uint64_t number)
{
	struct range_cache_group *group = map_get(&cache->groups, number / RANGE_GROUP_PAGES);

	if (!group) {
		group = allocate_aligned(cache, sizeof(*group));
		map_put(&cache->groups, number / RANGE_GROUP_PAGES, group);
	}

	struct range_cache_page *page = &group->pages[number % RANGE_GROUP_PAGES];

	for (; page->count[RANGES_PER_PAGE - 1]; page = page->more) {
		if (!page->more)
			page->more = allocate_aligned(cache, sizeof(*page));
	}
	return page;
}

void range_cache_add(struct range_cache *cache, uint64_t address, struct valid_range valid,
		     const struct place *place)
{
	struct range_cache_page *page = page_with_room(cache, address >> RANGE_PAGE_BITS);
	unsigned unused = 0;

	while (page->count[unused])
		unused++;
	valid = range_cache_clip(address, valid);
	page->first[unused] = (uint16_t)(address % RANGE_PAGE_SIZE - valid.below);
	page->count[unused] = (uint16_t)(valid.below + valid.onward);
	page->places[unused] = place;
}

void range_cache_free(struct range_cache *cache)
{
	map_free(&cache->groups);
	arena_free(&cache->storage);
}
