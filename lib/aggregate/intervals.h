/*
 * What the consumers that time something share: pairs.h and wakeups.h. Each embeds this, and fills
 * a profile with one event whose stacks have `latencies`.
 *
 * An interval that overlaps lost records may join one call's start to another's end, so it is left
 * out. A LOST record comes after its gap, which began at its CPU's previous sample. Meanwhile the
 * other CPUs go on, so finished intervals are held back for a while and can still be dropped.
 */
#pragma once

#include "aggregate/collector.h"
#include "aggregate/origins.h"
#include "tracepoint/tracepoint.h"

#define CACHED_COMMS 256
#define TRACKED_CPUS 8192

enum interval_kind {
	INTERVAL_TIMED,
	INTERVAL_UNTIMED, /* it counts, but its start was not seen */
	INTERVAL_RUN,     /* time on a CPU, which is only added up */
};

struct interval {
	uint64_t end, length;
	uint32_t stack; /* from intervals_stack() */
	uint8_t kind;
	bool failed;
};

struct intervals {
	struct consumer consumer;
	struct collector_options options;
	struct session *session;
	struct profile *profile;
	struct profile_event *event;
	uint32_t losses; /* in this stream. An interval must begin and end at the same count. */

	/* The rest is private. */
	struct stream_origins stream;
	struct location_cache locations;
	uint32_t nowhere; /* the location of a stack without frames */
	struct buffer key;
	struct cached_comm {
		uint64_t version; /* plus one */
		uint32_t string;
	} comms[CACHED_COMMS];
	struct interval *held; /* a ring */
	size_t first_held, held_count;
	struct sample_times {
		uint64_t last, before_last;
	} cpus[TRACKED_CPUS];
};

/* `noun` says what is counted, as in "calls". The caller then sets the consumer's callbacks. */
void intervals_init(struct intervals *intervals, struct session *session, struct output *output,
		    const struct collector_options *options, const char *name, const char *noun);
/* Takes every record but samples. */
void intervals_apply(struct intervals *intervals, const struct step *step);
void intervals_end_stream(struct intervals *intervals);
/* Has the profile written if `has_answer`, and frees all but the structure itself. */
void intervals_finish(struct intervals *intervals, bool has_answer);

/* Takes every sample. */
static inline void intervals_note_sample(struct intervals *intervals, const struct sample *sample)
{
	struct sample_times *times = &intervals->cpus[(uint32_t)sample->cpu % TRACKED_CPUS];

	*times = (struct sample_times){sample->time, times->last};
}

struct sample_origin intervals_origin(struct intervals *intervals, const struct step *step);
/* The number of the stack with this origin and, if a sort key needs them, the sample's frames. */
uint32_t intervals_stack(struct intervals *intervals, const struct sample_origin *origin);
/* The same stack, with the values that the current sample has for the keys that it lacked. */
uint32_t intervals_complete(struct intervals *intervals, uint32_t stack, const struct step *step);
void intervals_add(struct intervals *intervals, struct interval interval);

/* `field` may be NULL. */
static inline int64_t field_or(const struct tracepoint *tracepoint, const struct trace_field *field,
			       const struct step *step, int64_t otherwise)
{
	struct trace_value value;

	/* This is how the busiest tracepoints store their fields. */
	if (field && field->kind == FIELD_SIGNED && field->storage == STORED_INLINE &&
	    field->size == sizeof(int64_t) && !tracepoint->swap) {
		struct cursor raw = cursor_over(step->sample.raw);

		cursor_skip(&raw, field->offset);

		int64_t number = (int64_t)cursor_u64(&raw);

		if (!raw.failed)
			return number;
	}
	return field && tracepoint_value(tracepoint, field, step->sample.raw, &value)
		       ? (int64_t)value.number
		       : otherwise;
}

/* The format of that tracepoint, if the stream has it as a selected event; else NULL. */
const struct tracepoint *intervals_find_tracepoint(struct session *session, const char *system,
						   const char *name);
