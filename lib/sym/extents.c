#include "sym/extents.h"

static struct extent_page **page_slot(struct extents *extents, uint64_t number)
{
	struct extent_group *group = map_get(&extents->groups, number / EXTENT_GROUP_PAGES);

	if (!group) {
		group = memory_new(struct extent_group);
		map_put(&extents->groups, number / EXTENT_GROUP_PAGES, group);
	}
	return &group->pages[number % EXTENT_GROUP_PAGES];
}

void extents_add(struct extents *extents, uint64_t address, struct reach reach,
		 const struct place *place)
{
	struct extent_page **slot = page_slot(extents, address >> EXTENT_PAGE_BITS), *page = *slot;
	uint32_t count = page ? page->count : 0;

	if (!page || count == page->capacity) {
		uint32_t capacity = 2 * count + 3;

		page = memory_resize(page, 1, sizeof(*page) + capacity * sizeof(*page->entries));
		page->capacity = capacity;
		*slot = page;
	}
	reach = reach_within_page(address, reach);
	page->entries[count] =
		(struct extent_entry){(uint32_t)(address % EXTENT_PAGE_SIZE - reach.below),
				      (uint32_t)(reach.below + reach.onward), place};
	page->count = count + 1;
}

void extents_free(struct extents *extents)
{
	map_for_each(slot, &extents->groups) {
		struct extent_group *group = map_slot_pointer(slot);

		for (size_t i = 0; i < EXTENT_GROUP_PAGES; i++)
			free(group->pages[i]);
	}
	map_free_with_values(&extents->groups);
}
