/*
 * A process image: what runs under one pid from a fork or an exec to the next exec or the exit.
 *
 * Generated code belongs to an image, not to a pid, since pids are reused. A forked child goes on
 * running its parent's code, so it keeps the parent's image alive. The chain is cut after
 * ANCESTORS_KEPT, or a process that forks and exits for ever would fill memory.
 */
#pragma once

#include "machine/address_space.h"

#define ANCESTORS_KEPT 8

/* Device numbers that no kernel has, for the records that describe images: see synthesize.h. */
enum {
	IMAGE_FIRST = 0x70690100,
	IMAGE_FORKED
};

struct image {
	int32_t pid;
	uint32_t generation;     /* the forks since the last exec */
	uint64_t serial;         /* unique within the program */
	uint64_t started, ended; /* in the samples' clock; 0 if not known */
	struct image *parent;    /* the one that it was forked from, or NULL */
	uint32_t references;
	bool may_run_jit; /* it has mapped or inherited executable memory that has no file */
	/* A runtime maps its jitdump so that the recording names it. The binary is NULL if not. */
	struct mapping jitdump;
	uint64_t jitdump_mapped_at; /* or 0 */
};

/* Called, if set, just before an image is freed, so that caches can drop it. */
struct image_listener {
	void (*forget)(void *context, const struct image *image);
	void *context;
};

struct image *image_create(const struct image_listener *listener, int32_t pid, uint64_t started,
			   struct image *parent);
/* Takes each mapping that the image makes. `time` is 0 unless the kernel reported it. */
void image_add_mapping(struct image *image, const struct mapping *mapping, uint64_t time);
/* Takes NULL too. */
void image_release(const struct image_listener *listener, struct image *image);
/* The pid in a path that ends in jit-PID.dump, or a negative number. */
long jitdump_pid(const char *path);
