/*
 * Feeds one session's steps into a profile. It remembers recent threads and stacks and the location
 * of each place, so most samples touch no name at all.
 */
#pragma once

#include "aggregate/profile.h"
#include "session/session.h"

struct collector;

/* `events` is the profile's own or its baseline. */
struct collector *collector_create(struct profile *profile, profile_events *events,
				   struct session *session);
/* After the last stream has been ended. Reports a choice of events that matched nothing. */
void collector_destroy(struct collector *collector);
void collector_step(struct collector *collector, const struct step *step);
/* Brings the profile up to date in mid-stream: the last few samples, loss and throttling. */
void collector_settle(struct collector *collector);
void collector_end_stream(struct collector *collector);

/* Reads a whole recording as the profile's baseline, through a session of its own. */
void collect_baseline(struct profile *profile, const char *path,
		      const struct session_options *options);
