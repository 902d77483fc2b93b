#include "base/address_ranges.h"

#define DIGIT_BITS 11
#define DIGITS (1u << DIGIT_BITS)
#define FEW_RANGES 32

static void insertion_sort(struct address_range *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct address_range moved = items[i];
		size_t at = i;

		for (; at && items[at - 1].start > moved.start; at--)
			items[at] = items[at - 1];
		items[at] = moved;
	}
}

/* A key has 32 bits of a range's start above the range's index. */
static void sort_by_digit(const uint64_t *from, uint64_t *to, size_t count, unsigned shift)
{
	uint32_t next[DIGITS] = {0}, total = 0;

	for (size_t i = 0; i < count; i++)
		next[(from[i] >> shift) % DIGITS]++;
	for (unsigned digit = 0; digit < DIGITS; digit++) {
		total += next[digit];
		next[digit] = total - next[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[next[(from[i] >> shift) % DIGITS]++] = from[i];
}

/* Sorts by the 32 bits of the starts from `half` on. Keys are a quarter of a range's size. */
static void sort_by_half(struct address_ranges *ranges, unsigned half, uint32_t varying)
{
	struct address_range *items = ranges->all.items;
	size_t count = ranges->all.count;
	uint64_t *keys = memory_alloc(2 * count * sizeof(*keys)), *from = keys, *to = keys + count;
	struct address_range *sorted = memory_alloc(count * sizeof(*sorted));

	for (size_t i = 0; i < count; i++)
		from[i] = items[i].start >> half << 32 | i;
	for (unsigned shift = 0; shift < 32; shift += DIGIT_BITS) {
		uint64_t *spare = from;

		if ((varying >> shift) % DIGITS == 0)
			continue;
		sort_by_digit(from, to, count, 32 + shift);
		from = to;
		to = spare;
	}
	for (size_t i = 0; i < count; i++)
		sorted[i] = items[(uint32_t)from[i]];
	free(keys);
	free(items);
	ranges->all.items = sorted;
	ranges->all.capacity = count;
}

/* A radix sort: it is stable, and several times faster than qsort() on a large symbol table. */
void address_ranges_sort(struct address_ranges *ranges)
{
	struct address_range *items = ranges->all.items;
	size_t count = ranges->all.count;
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying |= items[i].start ^ items[0].start;
		sorted &= items[i - 1].start <= items[i].start;
	}
	if (sorted)
		return;
	if (count <= FEW_RANGES) {
		insertion_sort(items, count);
		return;
	}
	for (unsigned half = 0; half < 64; half += 32) {
		if ((uint32_t)(varying >> half))
			sort_by_half(ranges, half, (uint32_t)(varying >> half));
	}
}

void address_ranges_link(struct address_ranges *ranges)
{
	struct address_range *items = ranges->all.items;

	for (size_t i = 0; i < ranges->all.count; i++) {
		uint32_t outer = (uint32_t)i;

		while (outer && items[outer - 1].end <= items[i].end)
			outer = items[outer - 1].outer;
		items[i].outer = outer;
	}
}

struct address_range *address_ranges_lookup(const struct address_ranges *ranges, uint64_t address,
					    struct valid_range *valid)
{
	struct address_range *found = ranges->all.items;
	size_t count = ranges->all.count;

	if (!count || address < found->start) {
		*valid = (struct valid_range){address,
					      (count ? found->start : UINT64_MAX) - address};
		return NULL;
	}
	for (; count > 1; count -= count / 2) {
		/* Either may be read next, and a large table is not in the CPU's cache. */
		__builtin_prefetch(found + count / 4);
		__builtin_prefetch(found + count / 2 + count / 4);
		found = found[count / 2].start <= address ? found + count / 2 : found;
	}

	bool is_last = found + 1 == ranges->all.items + ranges->all.count;

	*valid = (struct valid_range){address - found->start,
				      (is_last ? UINT64_MAX : found[1].start) - address};
	while (address >= found->end) {
		valid->below = min_u64(valid->below, address - found->end);
		if (!found->outer)
			return NULL;
		found = &ranges->all.items[found->outer - 1];
	}
	valid->onward = min_u64(valid->onward, found->end - address);
	return found;
}

struct address_range *address_ranges_find(const struct address_ranges *ranges, uint64_t address)
{
	struct valid_range ignored;

	return address_ranges_lookup(ranges, address, &ignored);
}

struct address_range *address_ranges_first_alias(const struct address_ranges *ranges,
						 struct address_range *range)
{
	while (range > ranges->all.items && range[-1].start == range->start)
		range--;
	return range;
}

void address_ranges_free(struct address_ranges *ranges)
{
	vector_free(&ranges->all);
}
