/*
 * Fetches files by build id from the servers in DEBUGINFOD_URLS.
 *
 * The client library is loaded on the first request, so it is an optional dependency. After one
 * failure no server is asked again, so a dead server costs only one time-out.
 */
#pragma once

#include "elf/file.h"

enum debuginfod_kind {
	FETCH_EXECUTABLE,
	FETCH_DEBUG_FILE,
};

struct debuginfod;

struct debuginfod *debuginfod_create(void);
void debuginfod_destroy(struct debuginfod *servers);
/* A file with that id, or NULL. `servers` may be NULL, for none. */
struct elf_file *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_kind kind,
				  const struct build_id *id);
