#include "base/intern.h"

#include "base/hash.h"

/* On a collision, the next hash value is tried. If the key is absent, `hash` ends up unused. */
static uint32_t probe(const struct intern *table, struct span key, uint64_t *hash)
{
	for (*hash = hash_bytes(key);; ++*hash) {
		uint64_t entry = map_get_number(&table->numbers, *hash);

		if (!entry)
			return INTERN_ABSENT;
		if (span_equal(table->keys.items[entry - 1], key))
			return (uint32_t)(entry - 1);
	}
}

uint32_t intern_find(const struct intern *table, struct span key)
{
	uint64_t hash;

	return probe(table, key, &hash);
}

uint32_t intern_add(struct intern *table, struct span key)
{
	uint64_t hash;
	uint32_t number = probe(table, key, &hash);

	if (number != INTERN_ABSENT)
		return number;
	vector_push(&table->keys, span_of(arena_copy(&table->storage, key), key.size));
	map_put_number(&table->numbers, hash, table->keys.count);
	return (uint32_t)(table->keys.count - 1);
}

void intern_free(struct intern *table)
{
	vector_free(&table->keys);
	map_free(&table->numbers);
	arena_free(&table->storage);
}
