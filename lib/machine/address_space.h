/*
 * Changes to an address space, for the machine's use. Each gives the space a new version.
 */
#pragma once

#include "machine/machine.h"

/* A number that the program has not used before, never 0. */
uint64_t model_unique_number(void);

/* Cuts away whatever the mapping overlaps. One with no binary only does that. */
void address_space_map(struct address_space *space, struct mapping mapping);
void address_space_copy(struct address_space *to, const struct address_space *from);
/* Leaves it empty and usable. */
void address_space_clear(struct address_space *space);
