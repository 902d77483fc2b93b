/*
 * What a session's consumer implements, and the steps that it is given. See session/session.h.
 *
 * A step lasts until its callback returns. session/copy.c is the smallest example.
 */
#pragma once

#include "base/output.h"
#include "machine/machine.h"
#include "stream/sample.h"

/*
 * One record, after the session has applied it. Its event is `record.event`. For a group read, that
 * is the counter's event, the period is its advance and there is no payload; so take a sample's
 * fields from `sample`, not from the record's bytes.
 */
struct step {
	struct record record;
	struct sample sample;        /* for another kernel type, its trailer */
	uint64_t sample_type;        /* of a sample: the PERF_SAMPLE_* fields that it really has */
	bool is_group_read;          /* a counter that was read in its leader's sample */
	const struct thread *thread; /* the one that `sample` names; NULL for perf's own types */
};

struct batch;
struct batch_plan;

/* Embed this in the consumer's own state. Any member may be NULL. */
struct consumer {
	struct output *output; /* flushed by the session; a failed write ends the run */

	/* The stream's header fills up as its first records go by. */
	void (*begin_stream)(struct consumer *consumer);
	void (*sample)(struct consumer *consumer, const struct step *step);
	/*
	 * For speed: see session/batch.h. After sample() has had an event's first sample, plan()
	 * says whether the others may come to samples() instead.
	 */
	bool (*plan)(struct consumer *consumer, const struct event *event, struct batch_plan *plan);
	void (*samples)(struct consumer *consumer, struct batch *batch);
	bool takes_references; /* in its batches */
	/* A sample that the selection left out. */
	void (*skipped)(struct consumer *consumer, const struct step *step);
	/* If set, this gets each STAT_ROUND. Its readings of selected events are in `stat`. */
	void (*stat_round)(struct consumer *consumer, const struct step *step);
	/* Every other record, FINISHED_ROUND included (see stream/order/order.h). */
	void (*other)(struct consumer *consumer, const struct step *step);
	void (*end_stream)(struct consumer *consumer);
	/* Writes what is left, and frees the consumer. */
	void (*finish)(struct consumer *consumer);

	/*
	 * Runs every few hundred records, and with `idle` before each wait for input. Returns the
	 * milliseconds after which to run again if no input comes, or -1.
	 */
	int (*tick)(struct consumer *consumer, bool idle);

	/*
	 * What the consumer derives from an event and its name: see session_event_state(). It is
	 * freed when a record may have renamed the events, and after end_stream().
	 */
	size_t event_state_size;
	void (*init_event)(struct consumer *consumer, const struct event *event, void *state);
	void (*free_event)(struct consumer *consumer, void *state);
};
