/*
 * Decoders for a gzip or zstd file around a recording. Consecutive members or frames of one kind
 * decode as one; whatever follows them is left in the source beneath.
 */
#pragma once

#include <zstd.h>

#include "stream/read/source.h"

#define WRAPPER_SIGNATURE_SIZE 4

enum wrapper {
	WRAPPER_NONE,
	WRAPPER_GZIP,
	WRAPPER_ZSTD
};

enum wrapper wrapper_at(struct span bytes);
bool zstd_frame_starts(struct span bytes);
/* With the window limit set. */
ZSTD_DCtx *zstd_decoder_create(void);
/* Refuses the input if `error` is a limit and not damage, and then returns true. */
bool zstd_refused(struct source *source, size_t error);

struct source_decoder *unwrapper_create(enum wrapper wrapper);
