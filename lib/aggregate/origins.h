/*
 * The parts of a sample's origin that come from its stream rather than from its thread: the host,
 * the guest, the labels, the cgroup's path and the interval of a time series.
 */
#pragma once

#include "aggregate/payloads.h"

#define STREAM_ORIGIN_FIELDS                                                                       \
	(ORIGIN_HOST | ORIGIN_LABELS | ORIGIN_CGROUP | ORIGIN_INTERVAL | ORIGIN_DATES |            \
	 ORIGIN_MACHINE)

/* Whether all of a thread's samples have one origin, until the thread is renamed. */
static inline bool origin_follows_thread(const struct profile_options *options)
{
	const unsigned fields = ORIGIN_PID | ORIGIN_TID | ORIGIN_RUN | ORIGIN_HOST | ORIGIN_LABELS;

	return !(options->origin_fields & ~fields) && !options->payload_key_count;
}

/* About one stream. It starts zeroed. */
struct stream_origins {
	bool is_described, warned_of_cgroups, reported_undated;
	uint32_t host, labels;
	uint64_t time_of_day; /* with ORIGIN_DATES: of the last sample, or 0 */
	struct map
		machines; /* by a guest's pid, or UINT64_MAX for the host: the string of its name */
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
/* How much of a wait of `length`, which ends at that sample time, lies in its last interval. */
uint64_t wait_in_last_interval(struct profile *profile, const struct stream_header *header,
			       uint64_t end, uint64_t length);
/* Leaves it zeroed, for the next stream. */
void stream_origins_free(struct stream_origins *origins);

/* The current sample's origin, but for the thread's name, which callers cache. */
static inline struct sample_origin origin_without_comm(struct stream_origins *origins,
						       struct profile *profile,
						       struct session *session,
						       const struct step *step)
{
	const struct sample *sample = &step->sample;
	unsigned fields = profile->options.origin_fields;
	struct sample_origin origin = {.pid = fields & ORIGIN_PID ? sample->pid : 0,
				       .tid = fields & ORIGIN_TID ? sample->tid : 0,
				       .cpu = fields & ORIGIN_CPU ? sample->cpu : 0,
				       .run = fields & ORIGIN_RUN ? session->stream_number : 0};

	if (fields & STREAM_ORIGIN_FIELDS)
		stream_origins_fill(origins, profile, session->header, step, &origin);
	if (unlikely(profile->options.payload_key_count))
		origin.payload = payload_of(profile, session, step, NULL);
	return origin;
}
