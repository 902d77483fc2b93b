/*
 * Frames records into sealed streams on an output; perfpipe-stream(5) specifies the format.
 *
 * Records wait in a block until it is full or flushed, and then go out behind a record that holds
 * their checksums. This is the layer under stream/write/writer.h; only packers use it directly.
 */
#pragma once

#include "base/output.h"
#include "stream/header.h"

struct sealer;

struct sealer *sealer_create(struct output *output);
void sealer_destroy(struct sealer *sealer);
/*
 * Writes the pipe header and the opening record: the writers of `source`, if any, then this
 * command.
 */
void sealer_begin(struct sealer *sealer, uint64_t magic, const struct stream_header *source);
/* Takes the record and its payload as they are. */
void sealer_put(struct sealer *sealer, const struct record *record);
void sealer_flush(struct sealer *sealer);
void sealer_end(struct sealer *sealer, bool whole);
/* Bytes of the current stream so far, waiting ones included. */
uint64_t sealer_size(const struct sealer *sealer);
