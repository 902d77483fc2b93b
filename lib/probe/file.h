/*
 * A program or library to be probed: its symbols and SDT notes. Addresses are link-time ones, and
 * strings last until the file is closed.
 */
#pragma once

#include "elf/file.h"
#include "elf/notes.h"

struct probed_symbol {
	const char *name;
	size_t name_size; /* without its @VERSION */
	uint64_t address, size;
	unsigned type; /* STT_FUNC and so on */
};

struct probed_file {
	struct elf_file *main, *debug;
	unsigned machine;
	VECTOR(struct probed_symbol) symbols; /* empty until probed_file_load_symbols() */
	sdt_note_list sdt_notes;
};

/* Reports its own failure, on behalf of `event`. Close the file whatever the result. */
bool probed_file_open(struct probed_file *file, const char *path, const char *event);
/* The same, but silent: errno has the cause, which is ENOEXEC for no program or library. */
bool probed_file_load(struct probed_file *file, const char *path);
void probed_file_close(struct probed_file *file);
/* A stripped file's symbols come from its debug file. Later calls do nothing. */
void probed_file_load_symbols(struct probed_file *file);
/* `flags` are the PF_ bits that the segment must have. */
bool probed_file_offset(const struct probed_file *file, uint64_t address, unsigned flags,
			uint64_t *offset);
/* Whether an earlier writable segment maps this offset's page too, as lld and mold arrange. */
bool probed_file_has_alias(const struct probed_file *file, uint64_t offset);
bool probed_file_is_go(const struct probed_file *file);

bool sdt_same_event(const struct sdt_note *a, const struct sdt_note *b);
/* Whether no earlier note in the file has the same provider and name. */
bool sdt_is_first_site(const struct probed_file *file, const struct sdt_note *note);

static inline bool probed_symbol_is(const struct probed_symbol *symbol, struct span name)
{
	return span_equal(span_of(symbol->name, symbol->name_size), name);
}
