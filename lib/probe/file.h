/*
 * A program or library as a place for probes: its symbols and its SDT markers. Addresses are
 * link-time ones, and strings last until the file is closed.
 */
#pragma once

#include <gelf.h>

#include "base/vector.h"

struct probed_symbol {
	const char *name;
	size_t name_size; /* without its @VERSION */
	uint64_t address, size;
	unsigned type; /* STT_FUNC and so on */
};

/* One site of a marker. */
struct marker {
	const char *provider, *name, *arguments;
	uint64_t address, semaphore;
};

struct probed_file {
	int fd, debug_fd;
	Elf *elf, *debug;
	unsigned machine;
	VECTOR(struct probed_symbol) symbols; /* empty until probed_file_load_symbols() */
	VECTOR(struct marker) markers;
};

/* Reports its own failure, on behalf of `event`. Close the file whatever the result. */
bool probed_file_open(struct probed_file *file, const char *path, const char *event);
void probed_file_close(struct probed_file *file);
/* Also from a debug file under /usr/lib/debug/.build-id. Cheap to repeat. */
void probed_file_load_symbols(struct probed_file *file);
/* `flags` are the PF_ bits that the segment must have. */
bool probed_file_offset(const struct probed_file *file, uint64_t address, unsigned flags,
			uint64_t *offset);
/* Whether an earlier writable segment maps this offset's page too, as lld and mold arrange. */
bool probed_file_has_alias(const struct probed_file *file, uint64_t offset);
bool probed_file_is_go(const struct probed_file *file);

static inline bool probed_symbol_is(const struct probed_symbol *symbol, struct span name)
{
	return span_equal(span_of(symbol->name, symbol->name_size), name);
}
