/*
 * Adds the seal (stream/seal.h) to records on their way to an output.
 *
 * Records wait in a block until it is full or flushed. They are then written after a seal record
 * that holds their checksums. Only the writer and its packers use this.
 */
#pragma once

#include "base/output.h"
#include "stream/header.h"
#include "stream/time_span.h"

struct sealer;

struct sealer *sealer_create(struct output *output);
void sealer_destroy(struct sealer *sealer);
/* Writes the pipe header and SEAL_OPEN, which lists the writers of `source` and this command. */
void sealer_begin(struct sealer *sealer, uint64_t magic, const struct stream_header *source);
/* Takes the record and its payload as they are. */
void sealer_put(struct sealer *sealer, const struct record *record);
void sealer_flush(struct sealer *sealer);
void sealer_end(struct sealer *sealer, bool whole, struct time_span span);
/* Bytes of the current stream so far, waiting ones included. */
uint64_t sealer_size(const struct sealer *sealer);
