/*
 * The rows of `stacks` or `frames` on their way to the store.
 *
 * A row's id is a hash of its contents, so every host gives a stack the same one. Each day has its
 * own rows, which expire with its samples. A row is sent only if the store lacks it for that day.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "store/store.h"

struct dictionary {
	enum store_table table; /* set by the caller; the rest starts zeroed */
	struct map added;       /* the ids that are in the store or among `rows` */
	struct buffer rows;     /* not yet sent: each is an id, a size and its contents */
	VECTOR(uint64_t) ids;   /* of those */
};

/* `contents` are the columns after the id. Does nothing if the id was added before. */
void dictionary_add(struct dictionary *dictionary, uint64_t id, struct span contents);
bool dictionary_send(struct dictionary *dictionary, struct store *store, uint16_t day);
/* Leaves it empty and usable. */
void dictionary_free(struct dictionary *dictionary);
