/*
 * The names of one process's generated code, from its jitdump and its perf-PID.map.
 *
 * Both files are followed as they grow, and are held open so that they outlive their container.
 */
#pragma once

#include "sym/jit/code.h"
#include "sym/locate/locate.h"
#include "sym/lookup.h"

struct jit_file {
	char *path; /* NULL until it is found */
	int fd;
	uint64_t offset; /* of what is not parsed yet */
	uint64_t seen_size;
	bool has_tail; /* it ends in an unfinished line or record */
	struct jit_code code;
};

/* A zeroed one is ready for use. */
struct jit {
	struct jit_file map, dump;
	uint64_t dump_mapped_at;         /* in the samples' clock, or 0 */
	uint64_t searched_at, polled_at; /* likewise */
	uint64_t searched_really_at;     /* in the reader's clock */
	bool searched, guessed;
};

/* Whether a mapping of this path is a runtime's announcement of its jitdump. */
bool jit_is_dump_path(const char *path);
/* The symbol lasts only until the next call. */
void jit_find(struct jit *jit, struct locator *locator, const struct sample_context *context,
	      uint64_t ip, bool is_return, struct lookup_result *result);
/* Reports damage in the files. */
void jit_free(struct jit *jit);
