/*
 * A recording replayed: its records in time order, each with the state of the machine at that
 * moment and with names on demand. Every command that needs threads or names is this loop:
 *
 *	while (session_next_stream(session))
 *		while ((step = session_next(session)))
 *			...
 *
 * Events, threads and the machine belong to one stream; to add up several, go by name. Places and
 * modules last for the whole session.
 */
#pragma once

#include "session/stack.h"
#include "stream/loss.h"
#include "stream/order/order.h"
#include "stream/read/reader.h"

struct session_options {
	struct resolver_options names;
	struct order_options order;
	/*
	 * For filters, which pass records on: each comes exactly once and loss is left to the last
	 * stage to report. Otherwise a sample that reads counters comes once for each that
	 * advanced, as that counter's event and with the advance as its period, as in perf.
	 */
	bool as_filter;
	bool unordered; /* keep the input's order, for a raw dump */
	/* Spare a stream without stacks the reading of debug information for inline frames. */
	bool inlines_only_in_stacks;
};

/* Valid until the next session_next(). */
struct step {
	struct record record;
	const struct event *event; /* NULL for perf's own record types */
	struct sample sample;      /* for another kernel type, its trailer */
	/*
	 * The thread that `sample` names; never NULL for a kernel type. The record is already
	 * applied.
	 */
	const struct thread *thread;
};

struct session {
	struct reader *reader; /* the caller's */
	const struct stream_header *header;
	struct machine *machine;
	struct resolver *resolver;
	struct stack_builder *stacks;
	struct loss loss;
	uint32_t stream_number; /* from 1 */
};

struct session *session_create(struct reader *reader, const struct session_options *options);
void session_destroy(struct session *session);
bool session_next_stream(struct session *session);
/* NULL at the end of the current stream. Round marks come too, as stream/order/order.h describes.
 */
const struct step *session_next(struct session *session);
bool session_stream_is_whole(const struct session *session);
/* For the reader's idle hook of a filter: visits the steps that time ordering still holds. */
void session_drain(struct session *session, void (*visit)(void *context, const struct step *step),
		   void *context);

/* For the current step, which must be a sample: its stack, and the frame of its ip alone. */
const struct stack *session_stack(struct session *session);
struct frame session_ip_frame(struct session *session);
/* Another address of the current sample, such as a branch target, in user or kernel space. */
struct frame session_frame_at(struct session *session, uint64_t address);

struct tracepoint;
/* The format of one of the current stream's events, or NULL. See tracepoint/tracepoint.h. */
const struct tracepoint *session_tracepoint(struct session *session, const struct event *event);
