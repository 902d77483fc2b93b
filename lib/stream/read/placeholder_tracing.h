/*
 * A file's tracing data comes last, so a truncated file has none, and stock perf crashes on a
 * tracepoint without a format. The placeholder has only what is true of every tracepoint: its id
 * and the common fields.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

/* Appends an unpadded blob. The keys of `numbers` are the configs of the tracepoint attrs. */
void placeholder_tracing_data(const struct map *numbers, bool big_endian, struct buffer *out);
