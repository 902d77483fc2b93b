/*
 * An object's symbols by link-time address, from its ELF symbol tables and its PLT.
 *
 * A name that is returned is a copy. A small string table is copied at once, and a large one a name
 * at a time, checked against hashes of the table as it was. So a file that changes never gives a
 * wrong name, but may lose some. Among aliases the name that perf would print wins. That
 * choice needs demangling, so it waits for the first look-up.
 */
#pragma once

#include "base/address_ranges.h"
#include "base/arena.h"
#include "base/map.h"
#include "elf/file.h"

/* Longer names and paths are cut, so that each fits in a record when it is embedded. */
#define LONGEST_NAME 60000

static inline struct span name_span(const char *name)
{
	return span_of(name, strnlen(name, LONGEST_NAME));
}

#define MOST_ALIASES 16

/* A symbol's other names. */
struct aliases {
	size_t count;
	const char *names[MOST_ALIASES];
};

/* Drops a name that is there already, or finds no room. */
void aliases_add(struct aliases *aliases, const char *name);

struct elf_symbol {
	const char *name; /* NULL if there is no symbol */
	uint64_t start, size;
	uint8_t binding;               /* STB_GLOBAL and so on */
	const struct aliases *aliases; /* or NULL */
};

struct large_strings {
	struct span bytes; /* in the file */
	uint64_t *hashes;  /* one for each block */
};

struct symtab {
	struct address_ranges symbols; /* each value is a name */
	struct map aliases;            /* by the index of a symbol that has been looked up */
	struct arena text;
	VECTOR(struct large_strings) large; /* which values may still point into */
	bool lost_names;                    /* one of those has changed */
	bool complete;                      /* it includes a .symtab, and so local symbols */
	bool damaged;                       /* part of a table could not be read */
};

/* Adds the table of that type, SHT_SYMTAB or SHT_DYNSYM, if the file has one. */
void symtab_add_table(struct symtab *table, const struct elf_file *file, uint32_t type);
/* Adds NAME@plt for each stub that can be traced to its relocation. */
void symtab_add_plt(struct symtab *table, const struct elf_file *file);
/* `name` must outlive the table. It wins over aliases that were added earlier. */
void symtab_add_stub(struct symtab *table, uint64_t start, uint64_t size, const char *name);
/* Call it once, after the last addition. `file` is the one with the code, if there is one. */
void symtab_finish(struct symtab *table, const struct elf_file *file);
/* Call it before a file that was added is closed, if the table is to outlast it. */
void symtab_copy_names(struct symtab *table);
void symtab_free(struct symtab *table);

struct elf_symbol symtab_find(struct symtab *table, uint64_t address, struct valid_range *valid);
/* True if the address and the byte before it both belong to assembly labels (STT_NOTYPE). */
bool symtab_is_between_labels(const struct symtab *table, uint64_t address);
/* By a linear search. */
bool symtab_address_of(const struct symtab *table, const char *name, uint64_t *address);
