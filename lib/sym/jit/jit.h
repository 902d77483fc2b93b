/*
 * The names of one process's JIT code, from its jitdump and its perf-PID.map.
 *
 * Both files are read as they grow. They are held open, because they vanish with a container.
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
	uint64_t searched_at_wall;       /* in the reader's clock */
	bool searched, was_ambiguous;
};

/* Whether the path is a jitdump's. A runtime maps the file so that the recording names it. */
bool jit_is_dump_path(const char *path);
/* The symbol lasts only until the next call. */
void jit_find(struct jit *jit, struct locator *locator, const struct sample_context *context,
	      uint64_t ip, bool is_return, struct lookup_result *result);
/* Frees it, and warns of damaged files and ambiguous names. */
void jit_close(struct jit *jit);
