/*
 * The flight recorder's memory of tasks and mappings.
 *
 * Samples wait in backward rings, perhaps for days, and must be named as things were when each
 * was taken. So side-band records are held back in a log. Those older than every waiting sample
 * are folded into a model of the machine, and those of dead processes without samples are
 * dropped. A snapshot is then the model's view of the sampled processes, followed by the log and
 * the samples in time order. If the log still outgrows its limit, its older part is folded as
 * well, and the samples that needed it are given up.
 */
#pragma once

#include "record/ring.h"
#include "stream/header.h"

struct flight;

struct flight *flight_create(const struct stream_header *header, const ring_set *rings,
			     uint64_t limit);
void flight_destroy(struct flight *flight);
/* Takes a side-band record; one without a time goes straight into the model. */
void flight_log(struct flight *flight, const struct record *record);
/* Shortens the log if it is due. Appends the records that leave it and that no model keeps. */
void flight_tidy(struct flight *flight, struct buffer *out);

/* Takes a record from a backward ring, for the next snapshot. */
void flight_add(struct flight *flight, const struct record *record);
/* Appends the snapshot. The last one also takes the log's records after the newest sample. */
void flight_snapshot(struct flight *flight, bool last, struct buffer *out);
