/*
 * The session's private state. Tracepoint formats are handled in a file of their own, so that a
 * command which never asks for one does not link libtraceevent.
 */
#pragma once

#include "select/selection.h"
#include "session/consumer.h"
#include "session/counter_totals.h"
#include "session/stack.h"

struct trace_catalog;

struct session_tracepoints {
	VECTOR(struct trace_catalog *) catalogs; /* the last is for the current tracing data */
	uint32_t version;                        /* of that data */
	VECTOR(const struct tracepoint *) by_event;
	void (*release)(struct session_tracepoints *tracepoints);
};

struct session_private {
	struct session *session;
	struct consumer *consumer;
	struct order *order;
	struct selector selector;
	struct counter_totals totals;
	struct session_tracepoints tracepoints;
	struct map guests_seen; /* by pid */
	bool stopped;
	bool sample_matches;       /* the current one, its event aside */
	uint64_t tested, selected; /* samples */

	struct step step;
	const struct event *sampled_event; /* the one that took the current sample */
	struct stack stack;
	struct frame ip_frame;
};
