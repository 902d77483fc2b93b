#include "sym/extents.h"

void extents_add(struct extents *extents, uint64_t address, struct reach reach,
		 const struct place *place)
{
	struct extent_page *page = map_get(&extents->pages, address >> EXTENT_PAGE_BITS);
	uint32_t count = page ? page->count : 0;

	if (!page || count == page->capacity) {
		uint32_t capacity = 2 * count + 3;

		page = memory_resize(page, 1, sizeof(*page) + capacity * sizeof(*page->entries));
		page->capacity = capacity;
		map_put(&extents->pages, address >> EXTENT_PAGE_BITS, page);
	}
	reach = reach_within_page(address, reach);
	page->entries[count] =
		(struct extent_entry){(uint32_t)(address % EXTENT_PAGE_SIZE - reach.below),
				      (uint32_t)(reach.below + reach.onward), place};
	page->count = count + 1;
}

void extents_free(struct extents *extents)
{
	map_free_with_values(&extents->pages);
}
