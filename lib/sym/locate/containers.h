/*
 * The containers that recorded processes run in, each represented by one live process.
 *
 * A short-lived process exits before its records are read, but another process in its container
 * leads to the same files. No descriptor is held, as that would keep the container's mounts busy.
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

/* A zeroed one is empty. When it is full, a new entry replaces the oldest. */
struct containers {
	struct container items[MOST_CONTAINERS];
	size_t count, added;
};

/* True if the process is alive and has other mounts or another root than this one. */
bool containers_add_process(struct containers *containers, int32_t pid);
