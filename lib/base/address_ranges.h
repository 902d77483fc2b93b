/*
 * Address ranges that may nest or coincide, searched from the innermost outwards: symbols,
 * compilation units and functions.
 *
 * Push the ranges, call ranges_sort() and then ranges_link(). In between, the ends may be changed.
 * Ranges with one start keep the order in which they were pushed.
 */
#pragma once

#include "base/vector.h"

struct range {
	uint64_t start, end;
	const void *value;
	uint32_t tag;   /* the owner's */
	uint32_t outer; /* 1 + the index of the nearest earlier range that reaches further, or 0 */
};

/* The addresses around one that have its answer: so many below it, and so many from it onward. */
struct reach {
	uint64_t below, onward; /* both 0 if nothing is known of its neighbours */
};

struct ranges {
	VECTOR(struct range) all;
};

static inline void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end,
			      const void *value, uint32_t tag)
{
	vector_push(&ranges->all, (struct range){start, end, value, tag, 0});
}

void ranges_sort(struct ranges *ranges);
void ranges_link(struct ranges *ranges);
/* The last range in sorted order that holds the address, or NULL. */
struct range *ranges_find(const struct ranges *ranges, uint64_t address);
struct range *ranges_find_reach(const struct ranges *ranges, uint64_t address, struct reach *reach);
/* The first of the ranges that start where `range` does. */
struct range *ranges_first_alias(const struct ranges *ranges, struct range *range);
void ranges_free(struct ranges *ranges);
