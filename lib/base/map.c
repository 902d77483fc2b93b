#include "base/map.h"

#include "base/memory.h"

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
	size_t i = map_home(map, key);

	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return &map->slots[i];
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 8;
	map->shift = 64 - __builtin_ctzll(map->capacity);
	map->slots = memory_zeroed(map->capacity, sizeof(*map->slots));
	map_for_each(slot, &old)
		*slot_for(map, slot->key) = *slot;
	free(old.slots);
}

/* Closes the hole by moving later entries back, so that lookups need no tombstones. */
static void vacate(struct map *map, size_t hole)
{
	size_t mask = map->capacity - 1;

	for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		if (((i - map_home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole] = (struct map_slot){0};
	map->count--;
}

void map_put_number(struct map *map, uint64_t key, uint64_t value)
{
	if (!map->slots || map->count * 2 >= map->capacity)
		grow(map);

	struct map_slot *slot = slot_for(map, key);

	if (value) {
		map->count += !slot->value;
		*slot = (struct map_slot){key, value};
	} else if (slot->value) {
		vacate(map, (size_t)(slot - map->slots));
	}
}

const struct map_slot *map_next(const struct map *map, const struct map_slot *slot)
{
	for (size_t i = slot ? (size_t)(slot - map->slots) + 1 : 0; i < map->capacity; i++) {
		if (map->slots[i].value)
			return &map->slots[i];
	}
	return NULL;
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->slots, 0, map->capacity * sizeof(*map->slots));
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}

void map_free_with_values(struct map *map)
{
	map_for_each(slot, map)
		free(map_slot_pointer(slot));
	map_free(map);
}
