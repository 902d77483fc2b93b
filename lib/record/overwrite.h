/*
 * --overwrite: keeps the side-band records that the samples in the backward rings need.
 *
 * A sample may stay in its ring for days, and needs the tasks and mappings of its own time. So
 * side-band records are held in a log. Those older than every sample in the rings are applied to a
 * model of the machine, and those of exited processes with no samples are dropped. A snapshot is
 * the model's state for the sampled processes, then the log and the samples in time order. If the
 * log still outgrows its limit, its older half is applied too, and older samples are dropped.
 */
#pragma once

#include "record/ring.h"
#include "stream/header.h"

struct overwrite;

struct overwrite *overwrite_create(const struct stream_header *header, const ring_set *rings,
				   uint64_t limit);
void overwrite_destroy(struct overwrite *overwrite);
/* A record without a timestamp is applied to the model at once. */
void overwrite_add_side_band(struct overwrite *overwrite, const struct record *record);
/* Shortens the log once it has doubled. Appends the removed records that the model cannot hold. */
void overwrite_trim_log(struct overwrite *overwrite, struct buffer *out);

/* Takes a record from a backward ring. */
void overwrite_add_to_snapshot(struct overwrite *overwrite, const struct record *record);
/* Appends the snapshot. The last one also includes log records newer than every sample. */
void overwrite_snapshot(struct overwrite *overwrite, bool last, struct buffer *out);
