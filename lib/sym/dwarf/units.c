#include "sym/dwarf/units.h"

#include <dwarf.h>

#define UNITS_BETWEEN_RELEASES 16

/* The kernel may map megabytes around each byte that is read, and units lie far apart. */
void units_count_read(struct units *units)
{
	if (++units->read_count % UNITS_BETWEEN_RELEASES == 0)
		debug_sections_release(units->sections);
}

static int compare_units(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return (a->value > b->value) - (a->value < b->value);
}

/*
 * .debug_aranges has a table for each unit, even an empty one, unless some compiler wrote none. An
 * unlisted unit may then be the first to describe code that the linker merged.
 */
static bool lists_every_unit(struct units *units)
{
	Elf *elf = dwarf_getelf(units->dwarf);
	bool is_big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	struct cursor tables =
		cursor_swapped(elf_section_bytes(elf_section_named(elf, ".debug_aranges")),
			       is_big_endian != HOST_IS_BIG_ENDIAN);
	uint8_t type;

	for (Dwarf_CU *unit = NULL; !tables.failed && !dwarf_get_units(units->dwarf, unit, &unit,
								       NULL, &type, NULL, NULL);) {
		units_count_read(units);
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			cursor_skip(&tables, cursor_u32(&tables));
	}
	return !tables.failed;
}

/* In the order of the units, as die_ranges_first() needs. */
static void index_listed_units(struct units *units)
{
	struct address_ranges *index = &units->listed;
	Dwarf_Aranges *table;
	Dwarf_Addr start;
	Dwarf_Word size;
	Dwarf_Off offset, previous = 0;
	struct unit *unit = NULL;
	size_t count;

	if (!lists_every_unit(units) || dwarf_getaranges(units->dwarf, &table, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &offset) == 0 &&
		    start > 1 && start < start + size)
			address_ranges_add(index, start, start + size, (void *)(uintptr_t)offset,
					   0);
	}
	vector_sort(&index->all, compare_units);
	vector_for_each(range, &index->all) {
		offset = (uintptr_t)range->value;
		if (!unit || offset != previous) {
			unit = arena_new(&units->store->items, struct unit);
			(void)dwarf_offdie(units->dwarf, offset, &unit->die);
		}
		previous = offset;
		range->value = unit;
	}
	die_ranges_finish(units->store, index);
}

static void index_all_units(struct units *units)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	int result;

	while (!(result = dwarf_get_units(units->dwarf, unit, &unit, NULL, &type, &die, NULL))) {
		units_count_read(units);
		if (!dwarf_tag(&die))
			units->store->damaged = true;
		else if (type == DW_UT_compile || type == DW_UT_skeleton)
			(void)die_ranges_add(units->store, &units->all, &die, sizeof(struct unit));
	}
	units->store->damaged |= result < 0;
	units->has_all = true;
	die_ranges_finish(units->store, &units->all);
}

static bool unit_holds(struct units *units, struct unit *unit, uint64_t address,
		       struct valid_range *valid)
{
	if (!unit->has_code) {
		unit->has_code = true;
		(void)die_ranges_add(units->store, &unit->code, &unit->die, sizeof(unit->die));
		die_ranges_finish(units->store, &unit->code);
	}
	return die_ranges_innermost(&unit->code, address, valid);
}

void units_init(struct units *units, Dwarf *dwarf, const struct debug_sections *sections,
		struct die_store *store)
{
	*units = (struct units){.dwarf = dwarf, .sections = sections, .store = store};
	index_listed_units(units);
}

struct unit *units_find(struct units *units, uint64_t address, struct valid_range *valid)
{
	struct unit *unit = die_ranges_first(&units->listed, address, valid);

	if (unit && unit->die.addr && unit_holds(units, unit, address, valid))
		return unit;
	if (!units->has_all)
		index_all_units(units);
	return die_ranges_first(&units->all, address, valid);
}
