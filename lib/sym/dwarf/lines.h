/*
 * Inline frames and source lines, from DWARF.
 *
 * Each level is indexed when it is first hit: the units of the file, the functions of a unit, the
 * inlined calls of a function. A unit's line table is read only if lines are asked for.
 */
#pragma once

#include <elfutils/libdw.h>

#include "sym/dwarf/debug_sections.h"
#include "sym/lookup.h"

struct lines;

/*
 * `dwarf` and its sections, which may be NULL, stay the caller's. With `has_package`, libdw may
 * find split units in a .dwp file.
 */
struct lines *lines_create(Dwarf *dwarf, const struct debug_sections *sections, bool has_package);
void lines_destroy(struct lines *lines);
/* Whether some of the DWARF that was needed so far could not be read. Takes NULL. */
bool lines_saw_damage(const struct lines *lines);
/* Whether a unit that was needed is split off, and was not found. Takes NULL. */
bool lines_lack_split_units(const struct lines *lines);
/* Fills in what `flags` asks about a link-time address, and narrows its valid range to match. */
void lines_find(struct lines *lines, uint64_t address, unsigned flags,
		struct lookup_result *result);
