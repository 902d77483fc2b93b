/*
 * The objects that a resolver has opened: a binary's file together with its debug files.
 *
 * An object is shared by every path, process and stream that maps its build. Symbols and DWARF are
 * loaded on first use, and only then is a debuginfod server asked for them.
 */
#pragma once

#include "elf/symtab.h"
#include "sym/dwarf/debug_sections.h"
#include "sym/dwarf/lines.h"
#include "sym/locate/locate.h"
#include "sym/object.h"

struct segment {
	uint64_t offset, size, address;
};

struct object {
	uint32_t index;
	struct locator *locator;
	struct elf_file *main;   /* has the code, unless only a debug file was found */
	struct elf_file *debug;  /* or NULL */
	struct elf_file *shared; /* DWARF that dwz moved out, or NULL */
	VECTOR(struct segment) segments;
	unsigned symbol_rank; /* of its local files */
	bool has_code, has_lines, asked_servers, loaded_symbols, loaded_dwarf, overwritten;
	bool lost_lines; /* its line tables could not be unpacked */
	struct symtab symbols;
	Dwarf *dwarf, *shared_dwarf;
	struct debug_sections *decompressed, *shared_decompressed; /* what those read, or NULL */
	const struct elf_file *dwarf_file;
	struct lines *lines;
	struct object *same_key; /* an older object */
};

struct objects {
	VECTOR(struct object *) all;
	struct map by_key;
};

/* Takes over `file`, which was mapped as `path`. `process` may be NULL. */
struct object *objects_adopt(struct objects *objects, struct locator *locator,
			     struct elf_file *file, const char *path,
			     const struct process *process);
void objects_free(struct objects *objects);

struct symtab *object_symbols(struct object *object);
/* Names a link-time address; for a kernel module, that is an offset into its code. */
void object_find(struct object *object, uint64_t address, bool is_return, struct detail detail,
		 struct names *names);
