/*
 * Files by build id from the servers in DEBUGINFOD_URLS.
 *
 * The client library is loaded on the first request, so no command depends on it. After one
 * failure to get an answer no server is asked again: a dead server costs one time-out in all.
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
