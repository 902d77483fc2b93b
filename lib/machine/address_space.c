#include "machine/address_space.h"

#include <stdatomic.h>

uint64_t unique_version(void)
{
	static _Atomic uint64_t last;

	return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	size_t index = first_ending_after(space, address);

	if (index == space->mappings.count || space->mappings.items[index].start > address)
		return NULL;
	return &space->mappings.items[index];
}

void address_space_map(struct address_space *space, struct mapping mapping)
{
	size_t count = space->mappings.count, first = first_ending_after(space, mapping.start),
	       end = first;
	struct mapping pieces[3];
	size_t piece_count = 0;

	if (mapping.end <= mapping.start)
		return;
	vector_reserve(&space->mappings, count + 2);

	struct mapping *items = space->mappings.items;

	while (end < count && items[end].start < mapping.end)
		end++;
	if (first < end && items[first].start < mapping.start) {
		pieces[piece_count] = items[first];
		pieces[piece_count++].end = mapping.start;
	}
	if (mapping.binary)
		pieces[piece_count++] = mapping;
	if (first < end && items[end - 1].end > mapping.end) {
		pieces[piece_count] = items[end - 1];
		pieces[piece_count].offset += mapping.end - items[end - 1].start;
		pieces[piece_count++].start = mapping.end;
	}
	memmove(items + first + piece_count, items + end, (count - end) * sizeof(*items));
	memcpy(items + first, pieces, piece_count * sizeof(*items));
	space->mappings.count = count - (end - first) + piece_count;
	space->version = unique_version();
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
	address_space_clear(to);
	vector_reserve(&to->mappings, from->mappings.count);
	vector_for_each(mapping, &from->mappings)
		vector_push(&to->mappings, *mapping);
}

void address_space_clear(struct address_space *space)
{
	vector_free(&space->mappings);
	space->version = unique_version();
}
