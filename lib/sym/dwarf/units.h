/*
 * Finds the compilation unit that holds an address.
 *
 * Reading every unit's first DIE can take longer than all look-ups together, so .debug_aranges is
 * tried first. That is optional and may be wrong, so it is only a hint, which the unit must
 * confirm.
 */
#pragma once

#include "sym/dwarf/debug_sections.h"
#include "sym/dwarf/die_ranges.h"

struct unit {
	Dwarf_Die die;              /* owns the line table */
	struct address_ranges code; /* for a listed unit, once `has_code` */
	bool has_code;
	struct unit_functions *functions; /* the caller's; NULL at first */
};

struct units {
	Dwarf *dwarf;
	const struct debug_sections *sections;
	struct die_store *store;
	struct address_ranges listed; /* those of .debug_aranges */
	struct address_ranges all;    /* once `has_all` */
	bool has_all;
	unsigned read_count;
};

/* All that it allocates is in the store. `sections` may be NULL. */
void units_init(struct units *units, Dwarf *dwarf, const struct debug_sections *sections,
		struct die_store *store);
/* NULL if there is none. Narrows `valid` to the addresses that have the same answer. */
struct unit *units_find(struct units *units, uint64_t address, struct valid_range *valid);
/* Call it after reading in a unit, so that the sections' pages are given back now and then. */
void units_count_read(struct units *units);
