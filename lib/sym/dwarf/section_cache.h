/*
 * A per-user cache of decompressed debug sections.
 *
 * A compressed section can only be read from its start, and the units that a profile hits lie all
 * over it. A later run maps the decompressed copy instead, and touches only those units. A copy is
 * used only if it is intact, owned by this user, and made from the very same file, unchanged since.
 * The copies that were used least recently make room for new ones.
 */
#pragma once

#include "elf/file.h"

struct cached_section {
	const struct elf_file *file;
	const char *name;
	uint8_t *data; /* at the start of a page, in a mapping that the caller owns */
	uint64_t size;
	struct sigbus_guard guard; /* the caller removes it before it unmaps `data` */
};

/* Maps the copy over `data`. False, silently, if there is none to use. */
bool section_cache_map(struct cached_section *section);
/* Keeps a copy of `data`, if it is large enough to be worth it and there is room. */
void section_cache_store(const struct cached_section *section);
