/*
 * The whole of a session, of which session/session.h shows the front. Tracepoints are kept in a
 * file of their own, so that a command which never asks for one does not link libtraceevent.
 */
#pragma once

#include "session/session.h"

struct trace_catalog;

struct session_tracepoints {
	VECTOR(struct trace_catalog *) catalogs; /* the last is for the current tracing data */
	uint32_t version;                        /* of that data */
	VECTOR(const struct tracepoint *) by_event;
	void (*release)(struct session_tracepoints *tracepoints);
};

struct replay {
	struct session session;
	struct session_options options;
	struct order *order;
	struct session_tracepoints tracepoints;

	struct step step;
	const struct stack *stack;   /* of `step`, once asked for */
	struct read_values counters; /* of `step`, and the next of them to deliver */
	size_t next_counter;
	struct map counter_totals;
};

static inline struct replay *replay_of(const struct session *session)
{
	return container_of(session, struct replay, session);
}
