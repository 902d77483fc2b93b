#include "sym/dwarf/die_ranges.h"

/* Linkers leave the ranges of discarded code at 0 or 1, or at the top of memory. */
static bool next_range(Dwarf_Die *die, ptrdiff_t *position, Dwarf_Addr *base,
		       struct address_range *range)
{
	Dwarf_Addr start, end;

	while ((*position = dwarf_ranges(die, *position, base, &start, &end)) > 0) {
		if (start > 1 && start < end) {
			*range = (struct address_range){.start = start, .end = end};
			return true;
		}
	}
	return false;
}

void *die_ranges_add(struct die_store *store, struct address_ranges *index, Dwarf_Die *die,
		     size_t size)
{
	Dwarf_Die *item = NULL;
	Dwarf_Addr base = 0;
	struct address_range range;
	ptrdiff_t position = 0;

	while (next_range(die, &position, &base, &range)) {
		if (!item) {
			item = arena_zeroed(&store->items, size);
			*item = *die;
		}
		address_ranges_add(index, range.start, range.end, item, 0);
	}
	store->damaged |= position < 0;
	return item;
}

void die_ranges_finish(struct die_store *store, struct address_ranges *index)
{
	address_ranges_sort(index);
	address_ranges_link(index);
	vector_push(&store->indexes, index);
}

static struct address_range *find_within(const struct address_ranges *index, uint64_t address,
					 struct valid_range *valid)
{
	struct valid_range own;
	struct address_range *found = address_ranges_lookup(index, address, &own);

	*valid = (struct valid_range){min_u64(valid->below, own.below),
				      min_u64(valid->onward, own.onward)};
	return found;
}

void *die_ranges_innermost(const struct address_ranges *index, uint64_t address,
			   struct valid_range *valid)
{
	const struct address_range *found = find_within(index, address, valid);

	return found ? (void *)found->value : NULL;
}

void *die_ranges_first(const struct address_ranges *index, uint64_t address,
		       struct valid_range *valid)
{
	struct address_range *found = find_within(index, address, valid);

	if (!found)
		return NULL;
	for (found = address_ranges_first_alias(index, found); address >= found->end; found++)
		valid->below = min_u64(valid->below, address - found->end);
	valid->onward = min_u64(valid->onward, found->end - address);
	return (void *)found->value;
}

void die_store_free(struct die_store *store)
{
	vector_for_each(index, &store->indexes)
		address_ranges_free(*index);
	vector_free(&store->indexes);
	arena_free(&store->items);
}
