/*
 * Tells whether a /tmp/perf-PID.map belongs to a recorded process.
 *
 * The file is named by pid alone, outlives its writer and has no times in it. So it counts only if
 * it was last written while the process ran. The start and the exit come from the stream, or from
 * /proc while the pid is in use. Where neither tells, the file is taken.
 */
#pragma once

#include <sys/stat.h>

#include "machine/image.h"
#include "sym/jit/lookahead.h"
#include "sym/locate/recorded_host.h"

/* NULL, or why the file is another process's. The image was running at `time`. */
const char *jit_map_is_foreign(const struct recorded_host *host, struct lookahead *lookahead,
			       const struct image *image, uint64_t time, const struct stat *file);
/* Whether the file was written well after `time`, which is in the samples' clock. */
bool jit_map_is_later(const struct recorded_host *host, uint64_t time, const struct stat *file);
