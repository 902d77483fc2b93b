/*
 * The two compressors that a writer can use. For the same records and flushes, each makes the
 * same bytes at any thread count.
 */
#pragma once

#include "stream/write/writer.h"

#define PACK_LEVEL_MAX 19

struct pack_options {
	int level;        /* zstd's, 1 to 19 */
	unsigned threads; /* 0 or 1: compress on the calling thread */
};

/*
 * PERF_RECORD_COMPRESSED, as stock perf reads it. Every zstd frame starts at the start of both a
 * COMPRESSED record and an inner record, which is where the reader resumes after damage.
 */
struct packer *zstd_packer_create(const struct pack_options *options);
/* The dense encoding, which only perfpipe reads. It takes no sample runs. */
struct packer *dense_packer_create(const struct pack_options *options);
