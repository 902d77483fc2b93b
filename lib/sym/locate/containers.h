/*
 * The containers that recorded processes run in, each known by one process that is still in it.
 *
 * A short-lived process is gone before its records are read, but a neighbour's root leads to the
 * same files. No descriptor is held, since that would keep a container's mounts busy.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MOST_CONTAINERS 256

struct container {
	uint64_t mounts, root_device, root_inode;
	int32_t pid;
};

/* A zeroed one is empty. When it is full, each newcomer takes the place of the oldest. */
struct containers {
	struct container items[MOST_CONTAINERS];
	size_t count, added;
};

/* Whether the process is alive, with other mounts or another root than ours. If so, it is noted. */
bool containers_add_process(struct containers *containers, int32_t pid);
