/*
 * The consumer behind every output that adds samples up: it fills a profile, and has it written
 * when the input ends. Nothing is written if no input could be read, or if a baseline cannot be
 * compared with it.
 */
#pragma once

#include "aggregate/profile.h"
#include "base/strlist.h"
#include "session/session.h"

struct collector;

struct collector_options {
	struct profile_options profile;
	strlist baseline; /* recordings that are read first, in the same way; may be empty */
	bool inlines_without_stacks; /* a sample that has only its ip gets inline frames too */
	bool shows_readings;         /* otherwise, warn of an input that has only stat readings */
	/* These two are for the consumers of aggregate/intervals.h. */
	const char *argument;
	bool needs_frames;

	/* NULL, or collect_in_parallel() of aggregate/parallel.h, with its number of threads. */
	void (*read_first)(struct session *session, const struct collector_options *options,
			   struct profile *profile);
	unsigned threads;

	void (*write)(struct output *output, const struct profile *profile, void *context);
	int (*tick)(struct collector *collector, void *context); /* or NULL; as a consumer's */
	void *context;
};

typedef struct consumer *collector_factory(struct session *session, struct output *output,
					   const struct collector_options *options);

collector_factory collector_create;
/* One that only adds to the caller's profile, and writes nothing. */
struct consumer *collector_create_for(struct session *session,
				      const struct collector_options *options,
				      struct profile *profile);
/* For tick(): the profile of the samples so far. */
const struct profile *collector_profile(struct collector *collector);
