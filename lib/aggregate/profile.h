/*
 * Samples added up by event and by distinct stack: what folded stacks, the flame graph, pprof and
 * preport are all written from. aggregate/collector.h fills it.
 *
 * Events of different inputs add up if their names are equal. A baseline's events stay apart but
 * share the numbering of locations, so the two sides compare by number. Memory follows the distinct
 * stacks.
 */
#pragma once

#include "aggregate/locations.h"

/* The name of the made-up outermost frame of a stack that lost its real ones. */
#define CUT_FRAME_NAME "[cut]"

struct profile_options {
	struct location_options locations;
	const char *events;  /* as select/events.h takes them, or NULL for all */
	bool ip_only;        /* ignore call chains */
	uint64_t max_stack;  /* 0: no limit */
	bool always_inlines; /* expand inline frames even for a sample that has only its ip */
	bool by_pid, by_tid, by_cpu;
};

struct weight {
	uint64_t samples, period;
	double period_squares; /* for judging noise */
};

/* Who was sampled. `comm` is a string; the rest is 0 unless the options tell it apart. */
struct context {
	uint32_t comm;
	int32_t pid, tid, cpu;
};

/* The key of a stack. */
struct profile_stack {
	uint32_t context, cut;
	uint32_t locations[]; /* innermost first; never empty */
};

struct profile_event {
	char *name;
	uint64_t position;    /* where it was first declared: the order of events */
	bool in_nanoseconds;  /* its periods */
	bool has_call_chains; /* in any input */
	struct weight sum;
	uint64_t cut_samples, lost_samples, throttles, throttled_ns;
	bool has_readings; /* it was counted, as by perf stat */
	double reading;    /* the total, scaled, in `unit` */
	char *unit;        /* or NULL */
	struct intern stacks;
	VECTOR(struct weight) weights; /* by stack number */
};

typedef VECTOR(struct profile_event *) profile_events;

struct profile {
	struct profile_options options;
	struct locations locations;
	struct intern contexts;
	profile_events events, baseline;
	uint64_t duration_ns; /* from first to last sample, summed over the streams */
};

void profile_init(struct profile *profile, const struct profile_options *options);
void profile_free(struct profile *profile);
/* Finds the event of this name, or makes it. */
struct profile_event *profile_event_named(profile_events *events, const char *name,
					  uint64_t position);
/* The baseline's event of the same name, or else of one that differs only in modifiers; or NULL. */
const struct profile_event *profile_baseline_of(const struct profile *profile,
						const struct profile_event *event);
/* Reports a failure unless some event has samples on both sides. */
bool profile_check_comparable(const struct profile *profile);
/* Warns if all that the input held is counter readings, which have no stacks. */
void profile_warn_if_only_readings(const struct profile *profile);
/* Appends "; " and a clause for each way in which the event's samples are not the whole truth. */
void profile_put_caveats(struct buffer *out, const struct profile_event *event);

static inline const struct profile_stack *stack_at(const struct profile_event *event, size_t number)
{
	return (const struct profile_stack *)event->stacks.keys.items[number].data;
}

static inline size_t stack_depth(const struct profile_event *event, size_t number)
{
	return (event->stacks.keys.items[number].size - sizeof(struct profile_stack)) /
	       sizeof(uint32_t);
}

static inline const struct context *context_at(const struct profile *profile, uint32_t number)
{
	return (const struct context *)profile->contexts.keys.items[number].data;
}

typedef VECTOR(const struct level *) level_list;

/* Replaces the list by every level of a stack, innermost first. */
void stack_levels(const struct profile *profile, const struct profile_event *event, size_t number,
		  level_list *levels);

static inline void weight_add(struct weight *sum, struct weight part)
{
	sum->samples += part.samples;
	sum->period += part.period;
	sum->period_squares += part.period_squares;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
