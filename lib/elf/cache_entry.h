/*
 * Writes one entry of perf's build-id cache: PATH/ID/ holds the files, and .build-id/xx/yyyy links
 * to it.
 *
 * A file appears whole or not at all, and is readable by no one who could not read the original.
 * Each function returns false with the cause in errno.
 */
#pragma once

#include "elf/file.h"

struct cache_entry {
	const char *cache; /* its top directory */
	const char *path;  /* as recorded */
	struct build_id id;
};

bool cache_entry_store(const struct cache_entry *entry, const char *name, struct span bytes,
		       mode_t mode);
/* Stores nothing if the file has been overwritten. */
bool cache_entry_store_file(const struct cache_entry *entry, const char *name,
			    const struct elf_file *file);
