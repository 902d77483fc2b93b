/*
 * A session replays recordings in time order for one consumer: an output format, a report, a script
 * or a filter. It does what all consumers need, so that an option means the same everywhere. It
 * tracks threads and mappings, selects samples, limits stacks, turns STAT records into readings,
 * flushes the output before it waits, and stops when the output fails.
 *
 * Events, threads and the machine belong to one stream, so a consumer that adds up several streams
 * must go by name. Places and dsos last as long as the session.
 */
#pragma once

#include "select/selection.h"
#include "session/consumer.h"
#include "session/stack.h"
#include "stream/loss.h"
#include "stream/order/order.h"
#include "stream/read/reader.h"
#include "stream/stat.h"

struct session_options {
	struct resolver_options names;
	struct order_options order;
	struct selection select;
	bool inlines;       /* stacks have their inline frames */
	bool ip_only;       /* -G: a stack is just the sampled address */
	bool hide_kernel;   /* a stack that reaches user space starts there */
	uint64_t max_stack; /* keep this many innermost frames; 0 for all */
	/*
	 * For filters, which pass records on: each record comes exactly once, and the last stage of
	 * the pipeline reports lost samples. Otherwise, as in perf, a sample that reads a group's
	 * counters comes once for each counter that advanced.
	 */
	bool as_filter;
	bool unordered; /* keep the input's order */
};

struct session {
	const struct session_options *options;
	struct reader *reader; /* the caller's */
	const struct stream_header *header;
	struct machine *machine; /* NULL between streams */
	struct resolver *resolver;
	struct stack_builder stacks;
	struct loss loss;
	struct stat_rounds stat; /* kept only for a consumer with stat_round() */
	uint32_t stream_number;  /* from 1 */
	VECTOR(void *) event_states;
	struct session_private *run;
};

/* The options must last as long as the session. */
struct session *session_create(struct reader *reader, const struct session_options *options);
void session_destroy(struct session *session);
/* Passes every stream to the consumer and finishes it, then reports unknown names and cut stacks.
 */
void session_run(struct session *session, struct consumer *consumer);
/* The first half of session_run(): it neither finishes the consumer nor reports. */
void session_read(struct session *session, struct consumer *consumer);
/* Makes `session` report as if it had gone on to read the streams of `later`. */
void session_merge(struct session *session, const struct session *later);

/* The rest is for the consumer's callbacks. */

/* Ends the run without complaint. end_stream() and finish() are still called. */
void session_stop(struct session *session);
bool session_stream_is_whole(const struct session *session);
/* From an idle tick: delivers the records that time ordering still holds back. */
void session_release_pending(struct session *session);
bool session_selects_event(struct session *session, const struct event *event);
/* In skipped(): whether the sample would have been selected if it were of another event. */
bool session_skipped_for_event(const struct session *session);

void *session_make_event_state(struct session *session, const struct event *event);

/* Zeroed and passed to init_event() on first use. */
static inline void *session_event_state(struct session *session, const struct event *event)
{
	if (likely(event->index < session->event_states.count &&
		   session->event_states.items[event->index]))
		return session->event_states.items[event->index];
	return session_make_event_state(session, event);
}

/* Whether session_stack() has more than the sampled address for this event. */
static inline bool session_has_stacks(const struct session *session, const struct event *event)
{
	return !session->options->ip_only && event_has_stacks(event);
}

/*
 * The current sample's stack, within the options' limits, or else its one frame. `lookup` is a set
 * of enum lookup_flags; for a real stack, the option `inlines` adds LOOKUP_INLINES.
 */
const struct stack *session_stack(struct session *session, unsigned lookup);
/* The same for those who add samples up: the leaf is the ip, even where the chain's is not. */
const struct stack *session_stack_from_ip(struct session *session, unsigned lookup);
/* Either of those in two steps, for callers that cache stacks by their chains. */
struct words session_chain(struct session *session);
const struct stack *session_stack_of(struct session *session, struct words chain, unsigned lookup,
				     bool from_ip);
/* Either of those without the options' limits. */
const struct stack *session_whole_stack(struct session *session, unsigned lookup, bool from_ip);
struct frame session_ip_frame(struct session *session, unsigned lookup);
/* Another address of the current sample, such as a branch target, in user or kernel space. */
struct frame session_frame_at(struct session *session, uint64_t address, unsigned lookup);
/* The mapping of one of the current sample's frames, or NULL. */
const struct mapping *session_mapping_of(struct session *session, const struct frame *frame);

struct tracepoint;
/* The format of one of the current stream's events, or NULL. See tracepoint/tracepoint.h. */
const struct tracepoint *session_tracepoint(struct session *session, const struct event *event);
