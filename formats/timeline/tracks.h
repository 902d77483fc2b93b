/*
 * Writes the events of a Trace Event JSON document, one a line, and names the tracks they are on.
 *
 *	timeline_open(timeline, 'i', track, time);
 *	json_string(timeline->out, "name", name);
 *	timeline_close(timeline);
 *
 * Process and thread ids of the second and later streams are moved to ranges of their own.
 */
#pragma once

#include "base/json.h"
#include "session/session.h"

#define NAMED_SLOTS 1024

struct track {
	int64_t pid, tid;
};

struct named_thread {
	struct track track;
	uint64_t comm_version;
};

struct timeline {
	struct buffer *out;
	struct session *session;
	bool has_events;
	/* Recently named tracks; one that drops out is merely named again. */
	struct named_thread threads[NAMED_SLOTS];
	struct map groups; /* the made-up processes and CPU tracks that have names */
};

void timeline_open(struct timeline *timeline, char phase, struct track track, uint64_t time);
/* A member in microseconds, the format's unit, with every nanosecond kept. */
void timeline_put_time(struct timeline *timeline, const char *key, uint64_t nanoseconds);

static inline void timeline_close(struct timeline *timeline)
{
	buffer_put_byte(timeline->out, '}');
}

struct track timeline_thread_track(struct timeline *timeline, const struct thread *thread);
struct track timeline_cpu_track(struct timeline *timeline, int32_t cpu);
/* Where counters go, and what concerns the whole recording. */
struct track timeline_recording_track(struct timeline *timeline);
void timeline_counter(struct timeline *timeline, const char *name, uint64_t time, uint64_t value);
