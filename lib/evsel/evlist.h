/*
 * The events to record, from the text of -e to attrs that the kernel has accepted. As in perf, one
 * event is an evsel and the list is an evlist.
 *
 * Parse each -e in turn, configure once, then open each evsel on each CPU and thread. Every
 * function reports its own failure. Configuring only appends, so an evsel keeps its index. Probes
 * exist from configuring until the list is freed, so close every event before freeing it.
 */
#pragma once

#include "auxtrace/info.h"
#include "base/buffer.h"
#include "base/vector.h"
#include "probe/marker_files.h"
#include "stream/wire.h"
#include "sys/perf_event.h"

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_LBR
};

/* The command-line options that affect every attr. Zero means the default. */
struct sampling {
	uint64_t frequency, period; /* -F, -c */
	enum call_graph call_graph;
	uint32_t stack_size, max_stack;
	bool trims_stacks;      /* dwarf,max: the recorder removes the unused part of each dump */
	uint64_t branch_filter; /* -b, -j: a branch_sample_type */
	bool data_addresses, weights, sample_cpu; /* -d, -W, --sample-cpu */
	bool guests;               /* events count in guests too, unless they have :H */
	bool all_user, all_kernel; /* for events without :u or :k */
	bool user_callchains, kernel_callchains; /* keep only that part of a call chain */
	bool raw_samples, sample_period;         /* -R, -P */
	bool physical_addresses, data_page_size, code_page_size, sample_identifier;
	bool use_clock;
	int clock; /* -k */
	bool switch_events, namespaces, cgroups, overwrite, no_inherit;
	bool counting;                    /* --stat: no samples and no side-band records */
	bool snapshots;                   /* -S */
	uint64_t snapshot_size, aux_size; /* -S and the second part of -m, in bytes */

	/* The target. */
	bool launches;        /* a workload, enabled by its exec */
	bool attaches;        /* -p, -t, -u */
	bool per_cpu;         /* -a, -C, -G */
	bool starts_disabled; /* -D */
	bool per_thread;      /* a ring for each thread, not for each CPU */
};

/* Its strings last as long as the list. */
struct evsel {
	struct perf_event_attr attr;
	const char *name;
	const char *filter; /* for PERF_EVENT_IOC_SET_FILTER, or NULL */
	const char *cpus;   /* the CPU list that its PMU is limited to, or NULL */
	const char *unit;   /* or NULL */
	double scale;       /* or 0 */
	int leader;         /* index of its group's leader, itself included; -1 outside a group */
	bool trims_stacks;  /* as in struct sampling */
	enum auxtrace_kind trace; /* what it writes to an AUX area; the next two are for that */
	uint64_t aux_size;
	bool snapshots;
	struct event_config *config; /* private to lib/evsel */
};

struct evlist {
	VECTOR(struct evsel) evsels;   /* a group's members follow their leader */
	struct event_sources *sources; /* PMUs, tracefs and probes, opened on demand */
};

/* NULL for an event that was not named by a PMU. */
const struct pmu *evsel_pmu(const struct evsel *evsel);

/* Where to look for the markers that are named without a path. Call it before parsing. */
void evlist_set_targets(struct evlist *list, struct probe_targets targets);
/* A zeroed list is empty. */
bool evlist_parse(struct evlist *list, const char *text);
/* --filter: applies to the events of the last evlist_parse(). */
bool evlist_set_filter(struct evlist *list, const char *filter);
/*
 * Adds the default event to an empty list and completes every attr as perf record would. Exactly
 * one evsel gets the side-band flags (mmap, comm, task); it is a dummy event, added last, where
 * no other could see everything. Wake-up thresholds are left to the caller.
 */
bool evlist_configure(struct evlist *list, const struct sampling *sampling);
/* Appends the tracing-data blob, or nothing if there are no tracepoints. */
bool evlist_tracing_data(struct evlist *list, struct buffer *out);
void evlist_free(struct evlist *list);

/*
 * Calls perf_event_open() and sets the filter. If the kernel rejects an evsel's first open, this
 * tries fallbacks for the settings that the user did not choose, and changes the attr and name to
 * match. On failure it returns -1 with errno set, and reports the cause unless that is ESRCH.
 */
int evlist_open(struct evlist *list, size_t index, int pid, int cpu, int group_fd,
		unsigned long flags);

/* Opens an evsel that has been open before, with its filter. Tries no fallback and reports nothing.
 */
int evsel_reopen(const struct evsel *evsel, struct open_args args);

/* --list: appends the events or probes that match `pattern`, or all events if it is NULL. */
bool evsel_list_available(const char *pattern, struct probe_targets targets, struct buffer *out);

/*
 * Each is a cli_parser whose target is a struct sampling. With a NULL argument, the call graph
 * parser does -g and the branch filter parser does -b.
 */
const char *sampling_parse_frequency(void *sampling, const char *argument);
const char *sampling_parse_call_graph(void *sampling, const char *argument);
const char *sampling_parse_branch_filter(void *sampling, const char *argument);
const char *sampling_parse_clock(void *sampling, const char *argument);
