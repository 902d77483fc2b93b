/*
 * The JIT code of one process image, from its jitdump and its perf-PID.map.
 *
 * Either file may appear or grow at any time up to the process's exit, so "not there" is never
 * final: both are looked for again as the samples' time goes by.
 */
#pragma once

#include "sym/jit/file.h"
#include "sym/jit/lookahead.h"
#include "sym/locate/locate.h"
#include "sym/lookup.h"

/* Set the first three members, and zero the rest. */
struct jit {
	const struct image *image;
	const struct locator *locator;
	struct lookahead *lookahead;

	struct jit_file map, dump;
	const char *map_refused;            /* why a file of that name was not taken, or NULL */
	const struct binary *searched_dump; /* the image's at the last search */
	uint64_t searched_at, polled_at;    /* in the samples' clock */
	uint64_t searched_at_wall;          /* in the reader's clock */
	bool searched, was_ambiguous;
};

/* The function lasts only until the next call. Without one, `*reason` says why. */
const struct jit_function *jit_find(struct jit *jit, uint64_t address, uint64_t time,
				    const char **reason);
/* Looks for the files now, and reads what is new in them. The image was running at `time`. */
void jit_refresh(struct jit *jit, uint64_t time);
/* Call it once the exit is known. Warns if the map file, which was taken, proves to be another's.
 */
void jit_check_exit(const struct jit *jit);
/* Frees it, and warns of damaged files and ambiguous names. */
void jit_close(struct jit *jit);
