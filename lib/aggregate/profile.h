/*
 * Samples added up by event and by distinct stack: what folded stacks, the flame graph, pprof and
 * preport are all written from. aggregate/collector.h fills it.
 *
 * Events of different inputs add up if their names are equal, and so do a hybrid CPU's kinds of
 * core. A baseline's events stay apart but share the numbering of locations, so the two sides can
 * be compared by number. Memory grows with the number of distinct stacks.
 */
#pragma once

#include "aggregate/function_code.h"
#include "base/histogram.h"
#include "stream/time_span.h"

/* A stack that was cut short gets an outermost frame of this name. */
#define CUT_FRAME_NAME "[cut]"

/*
 * The three events of pcap-record --wall add up to one of this name. The stack of a wait then has
 * an innermost frame that names its state.
 */
#define WALL_EVENT_NAME "wall-time"
#define RUNNABLE_FRAME_NAME "[runnable]"
#define BLOCKED_FRAME_NAME "[blocked]"
#define MAX_PAYLOAD_KEYS 32

enum wall_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_BLOCKED,
	THREAD_STATE_COUNT
};

enum origin_field {
	ORIGIN_PID = 1,
	ORIGIN_TID = 2,
	ORIGIN_CPU = 4,
	ORIGIN_RUN = 8, /* keeps the streams apart, as repeated runs of one experiment */
	ORIGIN_HOST = 1 << 8,
	ORIGIN_LABELS = 1 << 9,
	ORIGIN_CGROUP = 1 << 10,
	ORIGIN_INTERVAL = 1 << 11,
	ORIGIN_DATES = 1 << 13, /* tells nothing apart, but fills each event's `dates` */
	ORIGIN_MACHINE = 1 << 15,
};

#define MOST_INTERVALS 100000
#define NO_INTERVAL INT32_MIN /* of a sample that cannot be dated */

/* What a profile tells apart. Each detail costs memory and time, so outputs ask for their own. */
struct profile_options {
	struct location_options locations;
	unsigned origin_fields;
	uint64_t interval; /* its length in nanoseconds, with ORIGIN_INTERVAL */
	bool splits_wall;  /* keep the events of --wall apart */
	const char *payload_keys[MAX_PAYLOAD_KEYS]; /* see aggregate/payloads.h */
	size_t payload_key_count;
};

struct weight {
	uint64_t samples, period;
	double period_squares; /* for the margin of error */
	uint64_t longest;      /* the largest period, or LONGEST_UNKNOWN */
};

/* A sum of samples from pquery does not say which of them was the largest. */
#define LONGEST_UNKNOWN UINT64_MAX

/* Where a sample was taken; adder.c fills it. It is a key, so has no padding. */
struct sample_origin {
	uint32_t comm;         /* a string's number */
	int32_t pid, tid, cpu; /* each 0 unless it is in `origin_fields` */
	uint32_t run;          /* likewise; the stream's number */
	uint32_t host, cgroup; /* likewise; strings' numbers */
	uint32_t machine;      /* likewise; "host" or "guest/PID" */
	uint32_t labels;       /* a label set's number */
	int32_t interval;      /* counted from the profile's `interval_start` */
	uint32_t is_idle;      /* with an interval or dates: it is the idle task's */
	uint32_t payload;      /* with payload keys: a label set's number */
	uint32_t syscall;      /* a string's number */
	uint32_t state;        /* in wall-clock time: an enum wall_state */
};

struct profile_stack {
	uint32_t origin, cut;
	uint32_t locations[]; /* innermost first; never empty */
};

struct profile_loss {
	uint64_t samples, throttles, throttled_ns;
};

/* An event in one stream. Its stacks are those from the previous run's `stack_end` to its own. */
struct profile_run {
	uint32_t stream;
	size_t stack_end;
	uint64_t period;
	double reading;
};

/* The intervals that began at one stack; see aggregate/intervals.h. */
struct latency {
	struct histogram times;
	uint64_t errors, run_ns;
};

struct profile_event {
	char *name;
	uint64_t position;    /* events are sorted by where they were first declared */
	bool in_nanoseconds;  /* the unit of its periods */
	bool is_off_cpu;      /* a sample ends a wait, whose length is its period */
	bool has_call_chains; /* in any input */
	uint64_t frequency; /* if it samples cycles: so many times for each second of a busy CPU */
	struct weight sum;
	uint64_t cut_samples;
	struct profile_loss loss;
	bool has_readings;                 /* it was counted, as by perf stat */
	double reading;                    /* the total, scaled, in `unit` */
	double time_enabled, time_running; /* of its counters, added up */
	char *unit;                        /* or NULL */
	struct intern stacks;              /* of struct profile_stack */
	VECTOR(struct weight) weights;     /* by stack number */
	VECTOR(struct time_span) dates;    /* by stack number; only with ORIGIN_DATES */
	VECTOR(struct profile_run) runs;   /* only with ORIGIN_RUN */
	bool is_wall;

	/* These are set only if its samples are intervals. */
	const char *noun;                 /* for one of them */
	VECTOR(struct latency) latencies; /* by stack number */
	uint64_t unpaired; /* left out, since one end was not seen or records were lost meanwhile */
};

typedef VECTOR(struct profile_event *) profile_events;

struct profile {
	struct profile_options options;
	struct locations locations;
	struct function_codes codes; /* only with the option `instructions` */
	struct intern origins;
	profile_events events, baseline;
	struct intern commands, hosts; /* of the streams, the baseline's aside; untrusted text */
	uint32_t incomplete_streams;
	struct time_span span;       /* of the dated samples */
	uint64_t interval_start;     /* the time of day at which interval 0 starts */
	uint64_t duration_ns;        /* from first to last sample, summed over the streams */
	uint32_t payload_keys_found; /* a bit for each that some sample had */
};

/* Makes `options` also tell apart what `more` does. */
void profile_options_add(struct profile_options *options, const struct profile_options *more);
struct profile *profile_create(const struct profile_options *options);
void profile_destroy(struct profile *profile);
/* Finds the event of this name, or makes it. */
struct profile_event *profile_event_named(profile_events *events, const char *name,
					  uint64_t position);
/* The baseline's event of the same name, or else of one that differs only in modifiers; or NULL. */
const struct profile_event *profile_baseline_of(const struct profile *profile,
						const struct profile_event *event);
/* Reports a failure unless some event has samples on both sides, or readings if those will do. */
bool profile_check_comparable(const struct profile *profile, bool or_readings);
/* Warns if all that the input held is counter readings, which have no stacks. */
void profile_warn_if_only_readings(const struct profile *profile);
/* Appends "; " and a clause for each of lost samples, throttling and cut stacks, if there were any.
 */
void profile_put_caveats(struct buffer *out, const struct profile_event *event);

/* Appends the share of the time that a counter ran, in brackets, if its reading is an estimate. */
void profile_put_scaling(struct buffer *out, const struct profile_event *event);

/* Its counters never ran, so a reading of 0 says nothing. */
static inline bool profile_never_counted(const struct profile_event *event)
{
	return event->has_readings && !event->time_running && !event->reading;
}

/* Needs `interval_start`. Those that are too far off to number count as the farthest. */
int32_t profile_interval_at(const struct profile *profile, uint64_t time_of_day);

static inline bool profile_has_too_many_intervals(const struct profile *profile)
{
	return (profile->span.last - profile->span.first) / profile->options.interval >=
	       MOST_INTERVALS;
}

/* Whether its samples say how long a CPU was busy, or how long a thread waited. */
static inline bool profile_tells_cores(const struct profile_event *event)
{
	return event->in_nanoseconds || event->frequency;
}

/* How many cores that weight kept busy over `seen` nanoseconds, which count as at most `most`. */
double profile_cores(const struct profile_event *event, struct weight weight, uint64_t seen,
		     uint64_t most);
/* Widens a stack's `dates` to a sample of that period. */
void profile_date_stack(struct profile_event *event, uint32_t number, uint64_t time_of_day,
			uint64_t period);

static inline const struct profile_stack *stack_at(const struct profile_event *event, size_t number)
{
	return (const struct profile_stack *)event->stacks.keys.items[number].data;
}

static inline size_t stack_depth(const struct profile_event *event, size_t number)
{
	return (event->stacks.keys.items[number].size - sizeof(struct profile_stack)) /
	       sizeof(uint32_t);
}

static inline const struct sample_origin *origin_at(const struct profile *profile, uint32_t number)
{
	return (const struct sample_origin *)profile->origins.keys.items[number].data;
}

typedef VECTOR(const struct profile_frame *) frame_list;

/* Replaces the list by the frames of a stack, inlined ones included, innermost first. */
void stack_frames(const struct profile *profile, const struct profile_event *event, size_t number,
		  frame_list *frames);

static inline void weight_add(struct weight *sum, struct weight part)
{
	sum->samples += part.samples;
	sum->period += part.period;
	sum->period_squares += part.period_squares;
	sum->longest = max_u64(sum->longest, part.longest);
}

static inline bool both_have_readings(const struct profile_event *a, const struct profile_event *b)
{
	return a->has_readings && b->has_readings && !profile_never_counted(a) &&
	       !profile_never_counted(b);
}

/* What the event's periods must be multiplied by to make up for its lost samples. */
static inline double profile_loss_factor(const struct profile_event *event)
{
	return 1 + (double)event->loss.samples / (double)max_u64(event->sum.samples, 1);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
