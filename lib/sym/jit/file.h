/*
 * A map file or a jitdump, parsed as it grows.
 *
 * The first few hundred files are held open, because they vanish with a container. Further ones are
 * opened for each read, so that any number of processes fits the limit on descriptors.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "sym/jit/code.h"

/* A zeroed one is not found yet. */
struct jit_file {
	char *path; /* or NULL */
	int fd;     /* -1 unless it is held open */
	uint64_t inode;
	uint64_t offset; /* of what is not parsed yet */
	uint64_t seen_size;
	bool is_map;
	bool has_tail; /* it ends in an unfinished line or record */
	struct jit_code code;
};

/* Takes over `path`. Does nothing if the file is found already, or `status` is not the path's. */
void jit_file_open(struct jit_file *file, char *path, const struct stat *status, bool is_map);
/* Parses what was appended. `pid` is the writer's. */
void jit_file_read(struct jit_file *file, int32_t pid);
/* Appends `size` bytes from `offset`, or nothing if they cannot be read. */
void jit_file_read_at(const struct jit_file *file, uint64_t offset, size_t size,
		      struct buffer *out);
/* Frees it, and warns of damage. */
void jit_file_close(struct jit_file *file);
