/*
 * The search for a separate debug file, by build id and by .gnu_debuglink.
 *
 * A candidate must have the wanted build id or, if there is none, the link's CRC. The search keeps
 * the first candidate with the highest symbol rank. `root` is prefixed to system paths; "" is /.
 */
#pragma once

#include "elf/file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct debug_search {
	const struct elf_file *main; /* whose code a candidate must fit, or NULL */
	struct build_id id;
	const char *link; /* the name in .gnu_debuglink, or NULL */
	uint32_t crc;
	unsigned min_rank; /* see elf_file_symbol_rank() */
	const char *cache; /* perf's build-id cache, or NULL */
	elf_decompressor *decompress;
	struct elf_file *best; /* the result, for the caller to close; or NULL */
};

/* Starts a search for a file with more symbols or DWARF than `main`. */
struct debug_search debug_search_for(const struct elf_file *main);
/* Tries one path, and frees it. */
void debug_search_path(struct debug_search *search, char *path);
/* Tries the cache and the .build-id directories. */
void debug_search_by_id(struct debug_search *search, const char *root);
/* Tries the places that follow from the main file's absolute path. */
void debug_search_by_path(struct debug_search *search, const char *root, const char *path);

/* `directory`/.build-id/xx/yyyy`suffix`, to be freed. */
char *build_id_path(const char *directory, const struct build_id *id, const char *suffix);
