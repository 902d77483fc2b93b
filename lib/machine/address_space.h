/*
 * The mappings of one process, or of the kernel, sorted by address and disjoint.
 *
 * They are held in a treap whose nodes are shared between copies until one side changes them. So
 * a fork costs nothing, and a new mapping costs the logarithm of their number.
 *
 * Every change gives the space a version that no space in the program has had before, so a
 * version is a safe key for a cache of addresses. A program maps data all the time, so caches of
 * code have a version of their own. Forked processes share that for as long as they have the same
 * code at the same addresses; their data may differ. Call address_space_clear() before first use.
 */
#pragma once

#include "machine/binaries.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* in the file, of `start` */
	struct binary *binary;
	uint32_t protection, flags;
	uint32_t generation; /* of the image that made it; see machine/image.h */
};

struct address_space {
	struct mapping_node *root; /* NULL if nothing is mapped */
	uint64_t version;          /* never 0 */
	/* Likewise, but mapping data over no code leaves it: see address_space_watch_data(). */
	uint64_t code_version;
	struct version_use *use; /* NULL until `code_version` is shared or watches data */
};

/* A number that the program has not used before, never 0. */
uint64_t unique_version(void);

const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* The first mapping that ends after `address`, or NULL. */
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);

#define address_space_for_each(item, space)                                                        \
	for (const struct mapping *(item) = address_space_next(space, 0); (item);                  \
	     (item) = address_space_next(space, (item)->end))

/* Unmaps whatever the mapping overlaps, then adds it, unless its binary is NULL. */
void address_space_map(struct address_space *space, struct mapping mapping);
/*
 * Call this before caching, under `code_version`, an address that is not code. It makes the next
 * change of any kind renew that version, in each space that shares it. If their data already
 * differs, it gives this space a new version instead and returns false. It changes no mapping, so
 * it takes a constant space.
 */
bool address_space_watch_data(const struct address_space *space);

/* Gives it new versions. */
void address_space_renew(struct address_space *space);
void address_space_copy(struct address_space *to, const struct address_space *from);
/* After a copy: gives it the original's `code_version`. */
void address_space_share_version(struct address_space *copy, struct address_space *original);
/* Frees the mappings, and leaves the space usable. */
void address_space_clear(struct address_space *space);
