/*
 * A table that numbers distinct byte strings 0, 1, 2... in order of first appearance: names,
 * stacks, or any key too wide for base/map.h. A zeroed table is empty. The stored copies are
 * aligned to 8, end with a NUL and never move.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

#define INTERN_ABSENT UINT32_MAX

struct intern {
	VECTOR(struct span) keys; /* by number */
	struct map numbers;
	struct arena storage;
};

/* The key is new if the result equals the earlier `keys.count`. */
uint32_t intern_add(struct intern *table, struct span key);
uint32_t intern_find(const struct intern *table, struct span key);
void intern_free(struct intern *table);

static inline const char *intern_text(const struct intern *table, uint32_t number)
{
	return (const char *)table->keys.items[number].data;
}
