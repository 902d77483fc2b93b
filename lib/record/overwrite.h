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

struct overwrite;

struct overwrite *overwrite_create(const struct stream_header *header, const ring_set *rings,
				   uint64_t limit);
void overwrite_destroy(struct overwrite *overwrite);
/* Takes a side-band record; one without a time goes straight into the model. */
void overwrite_add_side_band(struct overwrite *overwrite, const struct record *record);
/* Shortens the log if it is due. Appends the records that leave it and that no model keeps. */
void overwrite_trim_log(struct overwrite *overwrite, struct buffer *out);

/* Takes a record from a backward ring, for the next snapshot. */
void overwrite_add_to_snapshot(struct overwrite *overwrite, const struct record *record);
/* Appends the snapshot. The last one also takes the log's records after the newest sample. */
void overwrite_snapshot(struct overwrite *overwrite, bool last, struct buffer *out);
