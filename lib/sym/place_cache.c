#include "sym/place_cache.h"

#define BLOCK_SIZE (16 * KIB)

static struct range_page *allocate_pages(struct place_cache *cache, size_t count)
{
	return arena_cache_lines(&cache->storage, count * sizeof(struct range_page));
}

/* The page, or its continuation, that has a free entry. */
static struct range_page *page_with_room(struct place_cache *cache, uint64_t address)
{
	if (!place_cache_group(cache, address))
		map_put(&cache->groups, address >> RANGE_GROUP_BITS,
			allocate_pages(cache, RANGE_GROUP_PAGES));

	struct range_page *page = (struct range_page *)place_cache_page(cache, address);

	for (; page->end[RANGES_PER_PAGE - 1]; page = page->more) {
		if (!page->more)
			page->more = allocate_pages(cache, 1);
	}
	return page;
}

void place_cache_add(struct place_cache *cache, uint64_t address, uint32_t id)
{
	map_put_number(&cache->by_address, address, (uint64_t)id + 1);
}

void place_cache_add_range(struct place_cache *cache, uint64_t address, struct valid_range valid,
			   uint32_t id)
{
	uint64_t below = min_u64(valid.below, address % BLOCK_SIZE), start = address - below;
	uint64_t left = below + min_u64(valid.onward, BLOCK_SIZE - address % BLOCK_SIZE);

	for (uint64_t size; left; start += size, left -= size) {
		struct range_page *page = page_with_room(cache, start);
		unsigned unused = 0;

		while (page->end[unused])
			unused++;
		size = min_u64(left, RANGE_PAGE_SIZE - start % RANGE_PAGE_SIZE);
		page->first[unused] = (int16_t)(start % RANGE_PAGE_SIZE);
		page->end[unused] = (int16_t)(start % RANGE_PAGE_SIZE + size);
		page->ids[unused] = id;
	}
}

void place_cache_free(struct place_cache *cache)
{
	map_free(&cache->by_address);
	map_free(&cache->groups);
	arena_free(&cache->storage);
}
