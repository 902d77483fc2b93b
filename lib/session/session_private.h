/*
 * The session's private state. Tracepoint formats are handled in a file of their own, so that a
 * command which never asks for one does not link libtraceevent.
 */
#pragma once

#include "select/selection.h"
#include "session/batch.h"
#include "session/counter_totals.h"
#include "session/stack.h"

struct trace_catalog;

struct session_tracepoints {
	VECTOR(struct trace_catalog *) catalogs; /* the last is for the current tracing data */
	uint32_t version;                        /* of that data */
	VECTOR(const struct tracepoint *) by_event;
	void (*release)(struct session_tracepoints *tracepoints);
};

struct batched_event {
	const struct event *event; /* NULL unless its samples come in batches */
	void *state;
	unsigned variant;               /* see lookup_variant() */
	uint16_t ids_offset, ip_offset; /* the latter is 0 unless the ip is to be named */
	bool is_planned, is_selected;
};

/* It holds until the session next takes a record by itself. */
struct batched_thread {
	uint64_t ids; /* the pid and tid, as in a sample */
	uint64_t step_count;
	const struct thread *thread;
	uint64_t tags[2]; /* frame_cache_tag() for the kernel and user space */
};

struct session_private {
	struct session *session;
	struct consumer *consumer;
	struct order *order;
	struct selector selector;
	struct counter_totals totals;
	struct session_tracepoints tracepoints;
	struct map guests_seen; /* by pid */
	bool stopped, input_changed;
	uint64_t written_at_check; /* the output's, at the last reader_check_mapping() */
	size_t steps_since_tick;
	bool sample_matches;       /* the current one, its event aside */
	uint64_t tested, selected; /* samples */

	struct step step;
	const struct event *sampled_event; /* the one that took the current sample */
	struct stack stack;
	struct frame ip_frame;

	VECTOR(struct batched_event) batched;       /* by event index */
	struct batched_thread batched_threads[256]; /* by tid */
	uint64_t step_count;                        /* of records that were in no batch */
	struct batch batch;
};

/* These three are in steps.c. The first does all that the step's record calls for. */
void session_take_record(struct session_private *run);
/* Fills in the step from its record, and tells the machine. */
void session_apply_sample(struct session_private *run);
/* Frees the consumer's state for each event. */
void session_forget_events(struct session_private *run);

static inline bool batch_may_start(const struct session_private *run,
				   const struct timed_record *record)
{
	return record->event_index < run->batched.count &&
	       run->batched.items[record->event_index].event;
}

/* These two are in batching.c. The first follows each sample that was in no batch. */
void batch_plan_event(struct session_private *run, const struct event *event, bool was_selected);
/* Returns how many of the first records it took. Even so, the batch may be empty. */
size_t batch_fill(struct session_private *run, const struct timed_record *const *records,
		  size_t count);
