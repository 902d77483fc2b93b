/*
 * A kernel's symbols, from /proc/kallsyms or a copy of it.
 *
 * The file gives no sizes, so a symbol extends to the next one. Among aliases the last wins, as in
 * perf. The kernel ends at its last symbol, and a module at the end of its last symbol's page.
 */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "base/sigbus_guard.h"
#include "elf/kallsyms_line.h"
#include "sym/lookup.h"

#define SMALLEST_PAGE 4096

/* It holds no pointer, so that a table can be stored as it is. */
struct kernel_symbol {
	uint64_t start;
	uint32_t name; /* an offset into the table's text */
	uint32_t tag;  /* the number of its module, then its type letter */
};

typedef VECTOR(struct kernel_symbol) kernel_symbols; /* sorted by start */

struct kallsyms {
	kernel_symbols core, modules;
	struct intern module_names;
	struct buffer text;
	uint64_t line_count, malformed_lines;
	bool has_addresses; /* without privilege they all read as zero */
	bool core_only;     /* set before reading, to stop at the first module */
	bool reached_modules;
	struct sigbus_guard stored; /* if `core` and `text` lie in a mapped file */
};

/* Reads to the end. False with the cause in errno. A zeroed table is empty. */
bool kallsyms_read(struct kallsyms *table, int fd);
void kallsyms_free(struct kallsyms *table);

/* Sets the symbol and the offset, if there is a symbol. `module` is NULL for the kernel itself. */
void kallsyms_find(const struct kallsyms *table, const char *module, uint64_t address,
		   bool is_return, struct lookup_result *result);
/* The address of one of the kernel's own symbols, or 0. By a linear search. */
uint64_t kallsyms_address_of(const struct kallsyms *table, const char *name);
/* The lowest address of the module's code, or 0. */
uint64_t kallsyms_module_start(const struct kallsyms *table, const char *module);
/* The end of the code that runs on from there without another module's in between, or 0. */
uint64_t kallsyms_module_end(const struct kallsyms *table, const char *module);
