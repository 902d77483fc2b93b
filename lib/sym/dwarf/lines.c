#include "sym/dwarf/lines.h"

#include <dwarf.h>

#include "base/text.h"

#define DEEPEST_NESTING 1024
#define LONGEST_ORIGIN_CHAIN 16
#define UNITS_BETWEEN_RELEASES 16

struct unit {
	Dwarf_Die die;  /* owns the line table */
	Dwarf_Die tree; /* owns the functions: another DIE if the unit is split off */
	bool indexed, has_code;
	/*
	 * Most DIEs of C++ are members of types, but GCC puts a function inside a type only if that
	 * is local. So other types are searched only once an address has not been found.
	 */
	bool skips_types;
	struct address_ranges functions;
	struct address_ranges code; /* for a listed unit, once `has_code` */
};

struct call {
	Dwarf_Die die;
	struct call *caller;       /* NULL if it is inlined right into the function */
	struct inline_frame frame; /* with the source of the call itself */
	uint32_t start_line;       /* of the callee */
	bool has_source;
};

struct function {
	Dwarf_Die die;
	bool indexed;
	struct address_ranges calls;
};

struct lines {
	Dwarf *dwarf; /* NULL if it cannot be used */
	const struct debug_sections *sections;
	unsigned units_read;
	struct address_ranges listed_units;      /* those of .debug_aranges */
	struct address_ranges units;             /* all, once `has_all_units` */
	VECTOR(struct address_ranges *) indexes; /* to free */
	struct arena storage;
	struct intern text; /* copies, which stay valid if the file is overwritten */
	struct map copies;  /* into `text`, by libdw's pointer */
	struct inline_frame frames[DEEPEST_INLINING];
	bool has_all_units, damaged, has_package, lacks_split_units;
};

/* Linkers leave the ranges of discarded code at 0 or 1, or at the top of memory. */
static bool next_range(Dwarf_Die *die, ptrdiff_t *position, Dwarf_Addr *base,
		       struct address_range *range)
{
	Dwarf_Addr start, end;

	while ((*position = dwarf_ranges(die, *position, base, &start, &end)) > 0) {
		if (start > 1 && start < end) {
			*range = (struct address_range){.start = start, .end = end};
			return true;
		}
	}
	return false;
}

/* Adds the DIE's code under a new zeroed item that starts with the DIE. NULL if it has no code. */
static void *add_item(struct lines *lines, struct address_ranges *index, Dwarf_Die *die,
		      size_t size)
{
	Dwarf_Die *item = NULL;
	Dwarf_Addr base = 0;
	struct address_range range;
	ptrdiff_t position = 0;

	while (next_range(die, &position, &base, &range)) {
		if (!item) {
			item = arena_zeroed(&lines->storage, size);
			*item = *die;
		}
		address_ranges_add(index, range.start, range.end, item, 0);
	}
	lines->damaged |= position < 0;
	return item;
}

static void finish_index(struct lines *lines, struct address_ranges *index)
{
	address_ranges_sort(index);
	address_ranges_link(index);
	vector_push(&lines->indexes, index);
}

/* As address_ranges_find(), and narrows `valid` to the addresses that have the same answer. */
static struct address_range *find_within(const struct address_ranges *index, uint64_t address,
					 struct valid_range *valid)
{
	struct valid_range own;
	struct address_range *found = address_ranges_lookup(index, address, &own);

	*valid = (struct valid_range){min_u64(valid->below, own.below),
				      min_u64(valid->onward, own.onward)};
	return found;
}

/* When a linker merges identical functions, the first DIE describes the copy that it kept. */
static void *find_first(const struct address_ranges *index, uint64_t address,
			struct valid_range *valid)
{
	struct address_range *found = find_within(index, address, valid);

	if (!found)
		return NULL;
	for (found = address_ranges_first_alias(index, found); address >= found->end; found++)
		valid->below = min_u64(valid->below, address - found->end);
	valid->onward = min_u64(valid->onward, found->end - address);
	return (void *)found->value;
}

/* Older libdw would read a string on past the end of its section. */
static bool has_valid_strings(Dwarf *dwarf)
{
	static const char *const names[] = {".debug_str", ".debug_line_str"};

	for (size_t i = 0; dwarf && i < ARRAY_SIZE(names); i++) {
		Elf_Scn *section = elf_section_named(dwarf_getelf(dwarf), names[i]);

		if (!elf_strings_are_valid(elf_section_bytes(section)))
			return false;
	}
	return true;
}

/* The kernel may map megabytes around each byte that is read, and units lie far apart. */
static void count_unit_read(struct lines *lines)
{
	if (++lines->units_read % UNITS_BETWEEN_RELEASES == 0)
		debug_sections_release(lines->sections);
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
static bool lists_every_unit(struct lines *lines)
{
	Elf *elf = dwarf_getelf(lines->dwarf);
	bool is_big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	struct cursor tables =
		cursor_swapped(elf_section_bytes(elf_section_named(elf, ".debug_aranges")),
			       is_big_endian != HOST_IS_BIG_ENDIAN);
	uint8_t type;

	for (Dwarf_CU *unit = NULL; !tables.failed && !dwarf_get_units(lines->dwarf, unit, &unit,
								       NULL, &type, NULL, NULL);) {
		count_unit_read(lines);
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			cursor_skip(&tables, cursor_u32(&tables));
	}
	return !tables.failed;
}

/* In the order of the units, as find_first() needs. */
static void index_listed_units(struct lines *lines)
{
	struct address_ranges *index = &lines->listed_units;
	Dwarf_Aranges *table;
	Dwarf_Addr start;
	Dwarf_Word size;
	Dwarf_Off offset, previous = 0;
	struct unit *unit = NULL;
	size_t count;

	if (!lists_every_unit(lines) || dwarf_getaranges(lines->dwarf, &table, &count) != 0)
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
			unit = arena_new(&lines->storage, struct unit);
			(void)dwarf_offdie(lines->dwarf, offset, &unit->die);
		}
		previous = offset;
		range->value = unit;
	}
	finish_index(lines, index);
}

static void index_all_units(struct lines *lines)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	int result;

	while (!(result = dwarf_get_units(lines->dwarf, unit, &unit, NULL, &type, &die, NULL))) {
		count_unit_read(lines);
		if (!dwarf_tag(&die))
			lines->damaged = true;
		else if (type == DW_UT_compile || type == DW_UT_skeleton)
			(void)add_item(lines, &lines->units, &die, sizeof(struct unit));
	}
	lines->damaged |= result < 0;
	lines->has_all_units = true;
	finish_index(lines, &lines->units);
}

static bool unit_holds(struct lines *lines, struct unit *unit, uint64_t address,
		       struct valid_range *valid)
{
	if (!unit->has_code) {
		unit->has_code = true;
		(void)add_item(lines, &unit->code, &unit->die, sizeof(unit->die));
		finish_index(lines, &unit->code);
	}
	return find_within(&unit->code, address, valid);
}

/*
 * Reading every unit's first DIE can take longer than all look-ups together. But .debug_aranges is
 * optional and may be wrong, so it is only a hint, which the unit must confirm.
 */
static struct unit *find_unit(struct lines *lines, uint64_t address, struct valid_range *valid)
{
	struct unit *unit = find_first(&lines->listed_units, address, valid);

	if (unit && unit->die.addr && unit_holds(lines, unit, address, valid))
		return unit;
	if (!lines->has_all_units)
		index_all_units(lines);
	return find_first(&lines->units, address, valid);
}

struct lines *lines_create(Dwarf *dwarf, const struct debug_sections *sections, bool has_package)
{
	struct lines *lines = memory_new(struct lines);

	lines->sections = sections;
	lines->has_package = has_package;
	lines->damaged = !has_valid_strings(dwarf) || !has_valid_strings(dwarf_getalt(dwarf));
	lines->dwarf = lines->damaged ? NULL : dwarf;
	if (lines->dwarf)
		index_listed_units(lines);
	return lines;
}

bool lines_saw_damage(const struct lines *lines)
{
	return lines && lines->damaged;
}

bool lines_lack_split_units(const struct lines *lines)
{
	return lines && lines->lacks_split_units;
}

void lines_destroy(struct lines *lines)
{
	if (!lines)
		return;
	vector_for_each(index, &lines->indexes)
		address_ranges_free(*index);
	vector_free(&lines->indexes);
	arena_free(&lines->storage);
	intern_free(&lines->text);
	map_free(&lines->copies);
	free(lines);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static void index_functions(struct lines *lines, struct unit *unit, Dwarf_Die *parent,
			    bool is_local, unsigned depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			if (dwarf_hasattr(&die, DW_AT_declaration))
				break;
			(void)add_item(lines, &unit->functions, &die, sizeof(struct function));
			/* Lambdas and nested functions lie inside their parent function. */
			index_functions(lines, unit, &die, true, depth + 1);
			break;
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			if (is_local || !unit->skips_types)
				index_functions(lines, unit, &die, is_local, depth + 1);
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_lexical_block:
			index_functions(lines, unit, &die, is_local, depth + 1);
			break;
		default:
			break;
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

/*
 * As dwarf_attr_integrate(), but libdw would look for a DW_FORM_ref_sup4 in the wrong file. The
 * older form with that meaning has the same size.
 */
static Dwarf_Attribute *inherited_attribute(Dwarf_Die die, unsigned name, Dwarf_Attribute *found)
{
	for (int links = 0; links < LONGEST_ORIGIN_CHAIN; links++) {
		if (dwarf_attr(&die, name, found))
			return found;
		/* With no link left, libdw still looks in a split unit's skeleton. */
		if (!dwarf_attr(&die, DW_AT_abstract_origin, found) &&
		    !dwarf_attr(&die, DW_AT_specification, found))
			return dwarf_attr_integrate(&die, name, found);
		if (found->form == DW_FORM_ref_sup4)
			found->form = DW_FORM_GNU_ref_alt;
		if (found->form == DW_FORM_ref_sup8 || !dwarf_formref_die(found, &die))
			break;
	}
	return NULL;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(inherited_attribute(*die, name, &attribute));
}

/* libdw opens the .dwo file without checking its type, and a FIFO would block. */
static bool may_open_split_unit(const struct lines *lines, Dwarf_Die *skeleton, const char *name)
{
	const char *directory = string_attribute(skeleton, DW_AT_comp_dir);
	struct stat status;
	char *path = string_format("%s/%s", directory && *name != '/' ? directory : "", name);
	bool found = stat(path, &status) == 0 ? S_ISREG(status.st_mode) : lines->has_package;

	free(path);
	return found;
}

static void index_unit(struct lines *lines, struct unit *unit)
{
	const char *split_name = string_attribute(&unit->die, DW_AT_dwo_name)
					 ?: string_attribute(&unit->die, DW_AT_GNU_dwo_name);
	Dwarf_Die split = {0};

	unit->indexed = true;
	unit->tree = unit->die;
	if (split_name && may_open_split_unit(lines, &unit->die, split_name) &&
	    dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
	    split.addr)
		unit->tree = split;
	else if (split_name)
		lines->lacks_split_units = true;

	const char *producer = string_attribute(&unit->tree, DW_AT_producer);

	unit->skips_types = producer && !strncmp(producer, "GNU C", strlen("GNU C"));
	index_functions(lines, unit, &unit->tree, false, 0);
	finish_index(lines, &unit->functions);
	count_unit_read(lines);
}

static struct function *find_function(struct lines *lines, struct unit *unit, uint64_t address,
				      struct valid_range *valid)
{
	if (!unit->indexed)
		index_unit(lines, unit);

	struct function *function = find_first(&unit->functions, address, valid);

	if (function || !unit->skips_types)
		return function;
	unit->skips_types = false;
	unit->functions.all.count = 0;
	index_functions(lines, unit, &unit->tree, false, 0);
	address_ranges_sort(&unit->functions);
	address_ranges_link(&unit->functions);
	return find_first(&unit->functions, address, valid);
}

/* A caller is added before its callees, so of ranges with one start the last is the innermost. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static void index_calls(struct lines *lines, struct function *function, Dwarf_Die *parent,
			struct call *caller, unsigned depth)
{
	Dwarf_Die die;

	if (depth >= DEEPEST_INLINING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine) {
			struct call *call = add_item(lines, &function->calls, &die, sizeof(*call));

			if (!call) {
				call = arena_new(&lines->storage, struct call);
				call->die = die;
			}
			call->caller = caller;
			index_calls(lines, function, &die, call, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			index_calls(lines, function, &die, caller, depth + 1);
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

static struct call *innermost_call(struct lines *lines, struct function *function, uint64_t address,
				   struct valid_range *valid)
{
	if (!function->indexed) {
		function->indexed = true;
		index_calls(lines, function, &function->die, NULL, 0);
		finish_index(lines, &function->calls);
	}

	const struct address_range *found = find_within(&function->calls, address, valid);

	return found ? (struct call *)found->value : NULL;
}

static const char *keep(struct lines *lines, const char *directory, const char *text)
{
	const char *copy = map_get(&lines->copies, (uintptr_t)text);

	if (copy)
		return copy;

	char *joined = directory ? string_format("%s/%s", directory, text) : NULL;

	copy = intern_text(&lines->text,
			   intern_add(&lines->text, name_span(joined ? joined : text)));
	map_put(&lines->copies, (uintptr_t)text, copy);
	free(joined);
	return copy;
}

static const char *function_name(struct lines *lines, Dwarf_Die *die)
{
	const char *name = string_attribute(die, DW_AT_linkage_name);

	if (!name)
		name = string_attribute(die, DW_AT_MIPS_linkage_name);
	if (!name)
		name = string_attribute(die, DW_AT_name);

	bool is_valid = name && *name && text_is_utf8(name_span(name));

	/* A missing name is normal; an unreadable or invalid one means damage. */
	lines->damaged |=
		!is_valid && (name || inherited_attribute(*die, DW_AT_name, &(Dwarf_Attribute){0}));
	return is_valid ? keep(lines, NULL, name) : "[unknown]";
}

/* A real path may have invalid UTF-8 or a control character, but is unlikely to have both. */
static bool is_garbled_path(struct span path)
{
	bool has_control = false;

	for (size_t i = 0; i < path.size; i++)
		has_control |= path.data[i] < ' ';
	return has_control && !text_is_utf8(path);
}

static struct source_line source_at(struct lines *lines, struct unit *unit, const char *file,
				    uint64_t line)
{
	if (!file || !*file)
		return (struct source_line){0};
	if (!map_get(&lines->copies, (uintptr_t)file) && is_garbled_path(name_span(file))) {
		lines->damaged = true;
		return (struct source_line){0};
	}

	const char *directory = *file == '/' ? NULL : string_attribute(&unit->die, DW_AT_comp_dir);

	/* libdw has already prefixed a relative DW_AT_comp_dir to the files in it. */
	if (directory && (!*directory || strncmp(file, directory, strlen(directory)) == 0) &&
	    *directory != '/')
		directory = NULL;
	return (struct source_line){.file = keep(lines, directory, file), .line = (uint32_t)line};
}

static struct source_line source_of_call(struct lines *lines, struct unit *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line = 0;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
		return (struct source_line){0};
	(void)dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
	return source_at(lines, unit, dwarf_filesrc(files, file, NULL, NULL), line);
}

static struct source_line source_of_address(struct lines *lines, struct unit *unit,
					    uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	Dwarf_Lines *table;
	size_t count;
	int line = 0;

	if (!row && dwarf_hasattr(&unit->die, DW_AT_stmt_list))
		lines->damaged |= dwarf_getsrclines(&unit->die, &table, &count) != 0;
	if (!row || dwarf_lineno(row, &line) != 0)
		return (struct source_line){0};
	return source_at(lines, unit, dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
}

static uint32_t start_line_of(const Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0;

	(void)dwarf_formudata(inherited_attribute(*die, DW_AT_decl_line, &attribute), &line);
	return (uint32_t)line;
}

void lines_find(struct lines *lines, uint64_t address, unsigned flags, struct lookup_result *result)
{
	struct unit *unit = lines->dwarf ? find_unit(lines, address, &result->valid) : NULL;

	if (!unit)
		return;
	if (flags & LOOKUP_LINES) {
		result->source = source_of_address(lines, unit, address);
		result->valid = (struct valid_range){0};
	}
	if (!(flags & LOOKUP_INLINES))
		return;

	struct function *function = find_function(lines, unit, address, &result->valid);

	if (!function)
		return;

	struct call *call = innermost_call(lines, function, address, &result->valid);

	result->inlines = lines->frames;
	for (; call; call = call->caller) {
		if (!call->frame.function)
			call->frame.function = function_name(lines, &call->die);
		if ((flags & LOOKUP_LINES) && !call->has_source) {
			call->frame.source = source_of_call(lines, unit, &call->die);
			call->start_line = start_line_of(&call->die);
			call->has_source = true;
		}
		result->source.start_line = call->start_line;
		lines->frames[result->inline_count++] =
			(struct inline_frame){call->frame.function, result->source};
		if (flags & LOOKUP_LINES)
			result->source = call->frame.source;
	}
	result->source.start_line = flags & LOOKUP_LINES ? start_line_of(&function->die) : 0;
}
