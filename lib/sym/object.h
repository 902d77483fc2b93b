/*
 * An object: one build of an ELF file, opened, together with its debug files.
 *
 * Symbols and DWARF are loaded on first use, and only then is a debuginfod server asked for them.
 * Once a file is overwritten in place, nothing more is read from it. The object store owns it.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/go_table.h"
#include "sym/dwarf/debug_sections.h"
#include "sym/dwarf/lines.h"
#include "sym/locate/locate.h"

struct load_segment {
	uint64_t offset, size, address;
};

struct object {
	uint32_t index;            /* 0, 1, 2... within the store */
	struct search_paths paths; /* for the files that are looked for on first use */
	struct elf_file *main;     /* has the code, unless only a debug file was found */
	struct elf_file *debug;    /* or NULL */
	struct elf_file *shared;   /* DWARF that dwz moved out, or NULL */
	VECTOR(struct load_segment) segments;
	unsigned symbol_rank; /* of its local files */
	bool has_code, has_lines, asked_servers, loaded_symbols, loaded_dwarf, overwritten;
	bool has_package;    /* a .dwp file lies beside its DWARF */
	bool lost_lines;     /* its line tables could not be decompressed */
	uint64_t checked_ns; /* when object_elf() last found `main` unchanged */
	struct symtab symbols;
	struct go_table *go; /* or NULL */
	struct inline_frame *go_inlines;
	bool loaded_fdes;
	struct address_ranges fdes;
	Dwarf *dwarf, *shared_dwarf;
	struct debug_sections *decompressed, *shared_decompressed; /* or NULL */
	bool loaded_frames;
	Dwarf *frame_dwarf; /* for .debug_frame, which must not cost the other sections */
	struct debug_sections *frame_decompressed;
	const struct elf_file *dwarf_file;
	struct lines *lines;
	struct object *same_key; /* the next older object with its key in the store */
};

/* Takes over both files. `debug` may be NULL. */
struct object *object_create(struct elf_file *main, struct elf_file *debug,
			     const struct search_paths *paths);
void object_destroy(struct object *object);
/* Warns if damaged DWARF or a missing split unit may have cost inline frames or lines. */
void object_report(const struct object *object);

/* The file with the code and .eh_frame; NULL if only a debug file was found. */
Elf *object_elf(struct object *object);
/* Its .debug_frame, from a separate file if need be, or NULL. */
Dwarf_CFI *object_debug_frame(struct object *object);
struct symtab *object_symbols(struct object *object);
/* The first segment that holds a file offset, or NULL. */
const struct load_segment *object_segment_at(const struct object *object, uint64_t file_offset);
/* The link-time address of a file offset. */
bool object_link_address(const struct object *object, uint64_t file_offset, uint64_t *address);
/* Looks up a link-time address; for a kernel module, that is an offset into its code. */
void object_find(struct object *object, uint64_t address, bool is_return, unsigned flags,
		 struct lookup_result *result);
