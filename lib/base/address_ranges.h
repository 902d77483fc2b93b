/*
 * Address ranges that may nest or coincide, searched from the innermost outwards: symbols,
 * compilation units and functions.
 *
 * Push the ranges, call address_ranges_sort() and then address_ranges_link(). In between, the ends
 * may be changed. Ranges with one start keep the order in which they were pushed.
 */
#pragma once

#include "base/vector.h"

struct address_range {
	uint64_t start, end;
	const void *value;
	uint32_t tag;   /* for the caller's use */
	uint32_t outer; /* 1 + the index of the nearest earlier range that reaches further, or 0 */
};

/* How far below an address, and from it onward, a look-up gives the same result. */
struct valid_range {
	uint64_t below, onward; /* both 0 if that is unknown */
};

struct address_ranges {
	VECTOR(struct address_range) all;
};

static inline void address_ranges_add(struct address_ranges *ranges, uint64_t start, uint64_t end,
				      const void *value, uint32_t tag)
{
	vector_push(&ranges->all, (struct address_range){start, end, value, tag, 0});
}

void address_ranges_sort(struct address_ranges *ranges);
void address_ranges_link(struct address_ranges *ranges);
/* The last range in sorted order that holds the address, or NULL. */
struct address_range *address_ranges_find(const struct address_ranges *ranges, uint64_t address);
struct address_range *address_ranges_lookup(const struct address_ranges *ranges, uint64_t address,
					    struct valid_range *valid);
/* The first of the ranges that start where `range` does. */
struct address_range *address_ranges_first_alias(const struct address_ranges *ranges,
						 struct address_range *range);
void address_ranges_free(struct address_ranges *ranges);
