/*
 * The parts of a sample's origin that come from its stream rather than from its thread: the host,
 * the labels, the cgroup's path and the interval of a time series.
 */
#pragma once

#include "aggregate/profile.h"
#include "session/consumer.h"

#define STREAM_ORIGIN_FIELDS (ORIGIN_HOST | ORIGIN_LABELS | ORIGIN_CGROUP | ORIGIN_INTERVAL)

/* About one stream. It starts zeroed. */
struct stream_origins {
	bool is_described, warned_of_cgroups, reported_undated;
	uint32_t host, labels;
	struct map cgroups; /* by id: the string of its path */
};

/* Adds the stream's host and labels to the profile, if that is not yet done. */
void stream_origins_describe(struct stream_origins *origins, struct profile *profile,
			     const struct stream_header *header);
/* Takes every record but samples. */
void stream_origins_apply(struct stream_origins *origins, struct profile *profile,
			  const struct record *record);
/* Sets those of STREAM_ORIGIN_FIELDS that the profile tells apart. */
void stream_origins_fill(struct stream_origins *origins, struct profile *profile,
			 const struct stream_header *header, const struct step *step,
			 struct sample_origin *origin);
/* Leaves it zeroed, for the next stream. */
void stream_origins_free(struct stream_origins *origins);
