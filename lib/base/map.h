/*
 * A hash map from any 64-bit key to a non-zero number or a non-null pointer.
 *
 * Open addressing with linear probing, at most half full. A zeroed map is empty, and zero is what
 * a missing key yields. The map does not own its pointers. Do not change it while iterating.
 */
#pragma once

#include "base/common.h"

struct map_slot {
	uint64_t key;
	uint64_t value;
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
	unsigned shift;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (size_t)((key * 0x9e3779b97f4a7c15ULL) >> map->shift);
}

static inline uint64_t map_get_number(const struct map *map, uint64_t key)
{
	if (unlikely(!map->slots))
		return 0;
	for (size_t i = map_home(map, key);; i = (i + 1) & (map->capacity - 1)) {
		if (map->slots[i].key == key || !map->slots[i].value)
			return map->slots[i].value;
	}
}

ALWAYS_INLINE void map_prefetch(const struct map *map, uint64_t key)
{
	if (likely(map->slots))
		__builtin_prefetch(&map->slots[map_home(map, key)]);
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get_number(map, key);
}

/* Storing zero removes the key. */
void map_put_number(struct map *map, uint64_t key, uint64_t value);

static inline void map_put(struct map *map, uint64_t key, const void *value)
{
	map_put_number(map, key, (uintptr_t)value);
}

static inline void map_remove(struct map *map, uint64_t key)
{
	map_put_number(map, key, 0);
}

static inline void *map_slot_pointer(const struct map_slot *slot)
{
	return (void *)(uintptr_t)slot->value;
}

/* The used slot after `slot`, or the first one for NULL. */
const struct map_slot *map_next(const struct map *map, const struct map_slot *slot);

#define map_for_each(slot, map)                                                                    \
	for (const struct map_slot *(slot) = map_next(map, NULL); (slot);                          \
	     (slot) = map_next(map, slot))

/* Empties the map and keeps its memory. */
void map_clear(struct map *map);
/* Both leave the map empty and usable; the second also calls free() on each pointer. */
void map_free(struct map *map);
void map_free_with_values(struct map *map);
