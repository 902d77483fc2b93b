/*
 * A regular file that is read through a mapping, from start to end.
 *
 * Samples then wait for their turn in place, and most of a stack dump is never touched. The
 * bytes stay valid until the map is closed, but only a window behind the reader stays in memory.
 * If the file is truncated or cannot be read, what is lost reads as zeros.
 */
#pragma once

#include "base/sigbus_guard.h"

/* A zeroed one is closed. It must not move while it is open. */
struct file_map {
	struct span bytes;
	struct sigbus_guard guard;
	uint64_t modified, tail_hash; /* as they were at first */
	uint64_t released;            /* the offset up to which memory has been given back */
};

/* False if the file cannot be mapped. */
bool file_map_open(struct file_map *map, int fd, uint64_t size);
/* Whether its bytes may have changed since it was opened. Appending changes none. */
bool file_map_has_changed(const struct file_map *map, int fd);
void file_map_close(struct file_map *map);
/* Says that the reader has come to this offset. */
void file_map_advance(struct file_map *map, uint64_t offset);
/* Has the kernel map pages that will be read soon, as the CPU ignores a prefetch until then. */
void file_map_fault_in(const struct file_map *map, const uint8_t *from, size_t size);
