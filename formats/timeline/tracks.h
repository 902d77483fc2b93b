/*
 * Writes the events of a Trace Event JSON document, one a line, and names the tracks they are on.
 *
 *	tracks_begin_event(tracks, 'i', track, time);
 *	json_string(tracks->out, "name", name);
 *	tracks_end_event(tracks);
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

struct tracks {
	struct buffer *out;
	struct session *session;
	bool has_events;
	/* The tracks that were named last. Naming one again does no harm. */
	struct named_thread threads[NAMED_SLOTS];
	struct map named; /* the ids of the CPU tracks, and of our own processes, that have names */
};

void tracks_begin_event(struct tracks *tracks, char phase, struct track track, uint64_t time);
/* A member in microseconds, the format's unit, with every nanosecond kept. */
void tracks_put_time(struct tracks *tracks, const char *key, uint64_t nanoseconds);

static inline void tracks_end_event(struct tracks *tracks)
{
	buffer_put_byte(tracks->out, '}');
}

struct track track_of_thread(struct tracks *tracks, const struct thread *thread);
struct track track_of_cpu(struct tracks *tracks, int32_t cpu);
/* For counters, and for events that belong to no thread, such as lost samples. */
struct track track_of_recording(struct tracks *tracks);
void tracks_put_counter(struct tracks *tracks, const char *name, uint64_t time, uint64_t value);
