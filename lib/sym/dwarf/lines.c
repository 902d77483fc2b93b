#include "sym/dwarf/lines.h"

#include <dwarf.h>

#include "base/text.h"
#include "sym/dwarf/units.h"

#define DEEPEST_NESTING 1024
#define LONGEST_ORIGIN_CHAIN 16

struct unit_functions {
	Dwarf_Die tree; /* owns them: the unit's DIE, or another if the unit is split off */
	/*
	 * Most DIEs of C++ are members of types, but GCC puts a function inside a type only if that
	 * is local. So other types are searched only once an address has not been found.
	 */
	bool skips_types;
	struct address_ranges index;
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
	struct units units; /* zeroed if the DWARF cannot be used */
	struct die_store store;
	struct intern text; /* copies, which stay valid if the file is overwritten */
	struct map copies;  /* into `text`, by libdw's pointer */
	struct inline_frame frames[DEEPEST_INLINING];
	bool has_package, lacks_split_units;
};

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

struct lines *lines_create(Dwarf *dwarf, const struct debug_sections *sections, bool has_package)
{
	struct lines *lines = memory_new(struct lines);

	lines->has_package = has_package;
	lines->store.damaged = !has_valid_strings(dwarf) || !has_valid_strings(dwarf_getalt(dwarf));
	if (!lines->store.damaged)
		units_init(&lines->units, dwarf, sections, &lines->store);
	return lines;
}

bool lines_saw_damage(const struct lines *lines)
{
	return lines && lines->store.damaged;
}

bool lines_lack_split_units(const struct lines *lines)
{
	return lines && lines->lacks_split_units;
}

void lines_destroy(struct lines *lines)
{
	if (!lines)
		return;
	die_store_free(&lines->store);
	intern_free(&lines->text);
	map_free(&lines->copies);
	free(lines);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static void index_functions(struct lines *lines, struct unit_functions *functions,
			    Dwarf_Die *parent, bool is_local, unsigned depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			if (dwarf_hasattr(&die, DW_AT_declaration))
				break;
			(void)die_ranges_add(&lines->store, &functions->index, &die,
					     sizeof(struct function));
			/* Lambdas and nested functions lie inside their parent function. */
			index_functions(lines, functions, &die, true, depth + 1);
			break;
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			if (is_local || !functions->skips_types)
				index_functions(lines, functions, &die, is_local, depth + 1);
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_lexical_block:
			index_functions(lines, functions, &die, is_local, depth + 1);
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
	struct unit_functions *functions = arena_new(&lines->store.items, struct unit_functions);
	Dwarf_Die split = {0};

	unit->functions = functions;
	functions->tree = unit->die;
	if (split_name && may_open_split_unit(lines, &unit->die, split_name) &&
	    dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
	    split.addr)
		functions->tree = split;
	else if (split_name)
		lines->lacks_split_units = true;

	const char *producer = string_attribute(&functions->tree, DW_AT_producer);

	functions->skips_types = producer && !strncmp(producer, "GNU C", strlen("GNU C"));
	index_functions(lines, functions, &functions->tree, false, 0);
	die_ranges_finish(&lines->store, &functions->index);
	units_count_read(&lines->units);
}

static struct function *find_function(struct lines *lines, struct unit *unit, uint64_t address,
				      struct valid_range *valid)
{
	if (!unit->functions)
		index_unit(lines, unit);

	struct unit_functions *functions = unit->functions;
	struct function *function = die_ranges_first(&functions->index, address, valid);

	if (function || !functions->skips_types)
		return function;
	functions->skips_types = false;
	functions->index.all.count = 0;
	index_functions(lines, functions, &functions->tree, false, 0);
	address_ranges_sort(&functions->index);
	address_ranges_link(&functions->index);
	return die_ranges_first(&functions->index, address, valid);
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
			struct call *call = die_ranges_add(&lines->store, &function->calls, &die,
							   sizeof(*call));

			if (!call) {
				call = arena_new(&lines->store.items, struct call);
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
		die_ranges_finish(&lines->store, &function->calls);
	}
	return die_ranges_innermost(&function->calls, address, valid);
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
	lines->store.damaged |=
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
		lines->store.damaged = true;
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
		lines->store.damaged |= dwarf_getsrclines(&unit->die, &table, &count) != 0;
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
	struct unit *unit =
		lines->units.dwarf ? units_find(&lines->units, address, &result->valid) : NULL;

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
