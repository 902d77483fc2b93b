/*
 * The events to record: from the user's words to attrs that the kernel has accepted.
 *
 * Add each -e in turn, configure once, then open each request on each CPU and thread. Every
 * function reports its own failure. A request keeps its index: configuring only appends. Probes
 * exist from configuring until the list is freed, which must come after every event is closed.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "stream/wire.h"

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_LBR
};

/* The command line's say in every attr. Zero is the default throughout. */
struct sampling {
	uint64_t frequency, period; /* -F, -c */
	enum call_graph call_graph;
	uint32_t stack_size, max_stack;
	uint64_t branch_filter;                   /* -b, -j: a branch_sample_type */
	bool data_addresses, weights, sample_cpu; /* -d, -W, --sample-cpu */
	bool all_user, all_kernel;                /* for events without :u or :k */
	bool user_callchains, kernel_callchains;  /* keep only that part of a call chain */
	bool raw_samples, sample_period;          /* -R, -P */
	bool physical_addresses, data_page_size, code_page_size, sample_identifier;
	bool use_clock;
	int clock; /* -k */
	bool switch_events, namespaces, cgroups, overwrite, no_inherit;
	bool counting; /* --stat: no samples and no side-band records */

	/* The target. */
	bool launches;        /* a workload, enabled by its exec */
	bool attaches;        /* -p, -t, -u */
	bool per_cpu;         /* -a, -C, -G */
	bool starts_disabled; /* -D */
};

struct evsel {
	struct perf_event_attr attr;
	char *name;
	char *filter; /* for PERF_EVENT_IOC_SET_FILTER, or NULL */
	char *cpus;   /* the CPU list that its PMU is limited to, or NULL */
	char *unit;   /* or NULL */
	double scale; /* or 0 */
	int leader;   /* index of its group's leader, itself included; -1 outside a group */
	struct event_config *config; /* what its spelling fixed, and what may still give way */
};

struct evlist {
	VECTOR(struct evsel) evsels;   /* a group's members follow their leader */
	struct event_sources *sources; /* PMUs, tracefs and probes, opened on demand */
};

/* A zeroed list is empty. */
bool evlist_parse(struct evlist *list, const char *spec);
/* --filter: applies to the events of the last evlist_parse(). */
bool evlist_set_filter(struct evlist *list, const char *filter);
/*
 * Adds the default event to an empty list and completes every attr as perf record would. Exactly
 * one request gets the side-band flags (mmap, comm, task); it is a dummy event, added last, where
 * no other could see everything. Wake-up thresholds are left to the caller.
 */
bool evlist_configure(struct evlist *list, const struct sampling *sampling);
/* Appends the tracing-data blob, or nothing if there are no tracepoints. */
bool evlist_tracing_data(struct evlist *list, struct buffer *out);
void evlist_free(struct evlist *list);

/*
 * perf_event_open() and the filter. On a request's first open, what the user did not ask for by
 * name gives way to what the kernel allows, with a notice, and the attr and name change to match.
 * Returns -1 and errno; a refusal is explained by cause and remedy, except ESRCH, which is silent.
 */
int evlist_open(struct evlist *list, size_t index, int pid, int cpu, int group_fd,
		unsigned long flags);

/* --list: appends what this machine offers, or a binary's markers for "sdt:PATH". May be NULL. */
bool evsel_list_available(const char *pattern, struct buffer *out);

/*
 * Option parsers in the shape of cli_parser; the target is a struct sampling. Without an argument,
 * the second is -g and the third is -b.
 */
const char *sampling_parse_frequency(void *sampling, const char *argument);
const char *sampling_parse_call_graph(void *sampling, const char *argument);
const char *sampling_parse_branch_filter(void *sampling, const char *argument);
const char *sampling_parse_clock(void *sampling, const char *argument);
