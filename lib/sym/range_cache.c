#include "sym/range_cache.h"

static struct extent_group *new_group(struct extents *extents)
{
	const size_t alignment = _Alignof(struct extent_group);
	uint8_t *room = arena_zeroed(&extents->storage, sizeof(struct extent_group) + alignment);

	return (struct extent_group *)(room + -(uintptr_t)room % alignment);
}

static struct extent_page *spare_page(struct extents *extents)
{
	if (!extents->spare_count) {
		extents->spare = new_group(extents)->pages;
		extents->spare_count = EXTENT_GROUP_PAGES;
	}
	return &extents->spare[--extents->spare_count];
}

/* The page, or its continuation, that has a free entry. */
static struct extent_page *page_with_room(struct extents *extents, uint64_t number)
{
	struct extent_group *group = map_get(&extents->groups, number / EXTENT_GROUP_PAGES);

	if (!group) {
		group = new_group(extents);
		map_put(&extents->groups, number / EXTENT_GROUP_PAGES, group);
	}

	struct extent_page *page = &group->pages[number % EXTENT_GROUP_PAGES];

	for (; page->count[EXTENTS_PER_LINE - 1]; page = page->more) {
		if (!page->more)
			page->more = spare_page(extents);
	}
	return page;
}

void extents_add(struct extents *extents, uint64_t address, struct reach reach,
		 const struct place *place)
{
	struct extent_page *page = page_with_room(extents, address >> EXTENT_PAGE_BITS);
	unsigned unused = 0;

	while (page->count[unused])
		unused++;
	reach = reach_within_page(address, reach);
	page->first[unused] = (uint16_t)(address % EXTENT_PAGE_SIZE - reach.below);
	page->count[unused] = (uint16_t)(reach.below + reach.onward);
	page->places[unused] = place;
}

void extents_free(struct extents *extents)
{
	map_free(&extents->groups);
	arena_free(&extents->storage);
	*extents = (struct extents){0};
}
