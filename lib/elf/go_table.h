/*
 * The function table of a Go program (.gopclntab), in the layouts of Go 1.16, 1.18 and 1.20
 * onwards.
 *
 * The runtime needs it for tracebacks, so stripping leaves it in. It has each function's name,
 * lines and inlined calls. It is found through the runtime's `moduledata`, because an external
 * linker may merge its section into another. Addresses are link-time ones. The file is untrusted:
 * whatever cannot be read is absent. Strings are copies, and last as long as the table.
 */
#pragma once

#include "elf/symtab.h"

/* A line in a function, or in a call that is inlined into it. */
struct go_frame {
	const char *function, *file; /* `file` may be NULL */
	uint32_t line;
	uint32_t start_line; /* of the function; 0 before Go 1.20 */
};

struct go_table;

/* NULL unless the file has a table. The file must outlast it. */
struct go_table *go_table_open(const struct elf_file *file);
void go_table_close(struct go_table *table);
/* Adds every function. */
void go_table_add_symbols(const struct go_table *table, struct symtab *symbols);
/* Fills in the frames at an address, innermost first and the function last. Returns how many. */
size_t go_table_frames(const struct go_table *table, uint64_t address, struct go_frame *frames,
		       size_t limit);
