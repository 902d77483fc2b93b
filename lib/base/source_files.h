/*
 * Lines of source files, for showing beside samples.
 *
 * A recording chooses the paths, and must not be able to make us print any file that we can read.
 * So only regular files with names like "main.c" are read, and the C++ library's headers: no dot
 * files, and no others without an extension. Files are cached up to a fixed total size. A zeroed
 * structure is empty.
 */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"

struct source_text {
	struct buffer bytes;
	VECTOR(uint32_t) line_starts;
};

struct source_files {
	struct intern paths;
	VECTOR(struct source_text) texts; /* by the path's number */
	size_t total_size;
};

/*
 * Line `number`, counted from 1, without its line ending; `data` is NULL if there is no such line.
 * It is untrusted text, and valid until the next call.
 */
struct span source_files_line(struct source_files *files, const char *path, uint32_t number);
void source_files_free(struct source_files *files);

/* A cli_parser for OLD=NEW, which holds for the whole program. The string must last. */
const char *source_map_parse(void *unused, const char *argument);

#define SOURCE_MAP_OPTION                                                                          \
	{                                                                                          \
		0, "source-map", "OLD=NEW", source_map_parse, NULL,                                \
			"read the sources under OLD from the folder NEW; may be repeated"          \
	}
