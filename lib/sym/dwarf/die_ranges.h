/*
 * Indexes of DIEs by the addresses of their code.
 *
 * An index's values are items, which start with a DIE and go on with whatever the caller keeps
 * about it. One `die_store` owns all the items and finished indexes of a file. It starts zeroed.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/address_ranges.h"
#include "base/arena.h"

struct die_store {
	struct arena items;
	VECTOR(struct address_ranges *) indexes;
	bool damaged; /* some DWARF could not be read */
};

void die_store_free(struct die_store *store);

/* Adds the DIE's code under a new zeroed item of that size. NULL if it has no code. */
void *die_ranges_add(struct die_store *store, struct address_ranges *index, Dwarf_Die *die,
		     size_t size);
void die_ranges_finish(struct die_store *store, struct address_ranges *index);

/* These return an item or NULL, and narrow `valid` to the addresses that have the same answer. */
void *die_ranges_innermost(const struct address_ranges *index, uint64_t address,
			   struct valid_range *valid);
/* When a linker merges identical functions, the first DIE describes the copy that it kept. */
void *die_ranges_first(const struct address_ranges *index, uint64_t address,
		       struct valid_range *valid);
