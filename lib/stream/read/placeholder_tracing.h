/*
 * A file's tracing data comes last, so a killed or cut file has none, and stock perf crashes on a
 * tracepoint without a format. The stand-in claims only what holds for every tracepoint: its number
 * and the fields that all payloads start with.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

/* Appends an unpadded blob. The keys of `numbers` are the configs of the tracepoint attrs. */
void stand_in_tracing_data(const struct map *numbers, bool big_endian, struct buffer *out);
