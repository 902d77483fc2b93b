/*
 * The recorder's command-line options.
 *
 * Parsing only stores values. Nothing touches the kernel until all options are parsed, so wrong
 * usage leaves no probe behind. The parsers are cli_parser functions.
 */
#pragma once

#include "evsel/evlist.h"
#include "stream/labels.h"
#include "sym/types.h"
#include "sys/procfs.h"

#define DEFAULT_BUFFER_SIZE (64 * MIB)

/* One -e, --filter or -G. They are kept in order, because the last two apply to earlier events. */
struct event_option {
	enum {
		EVENT_OPTION_EVENTS,
		EVENT_OPTION_FILTER,
		EVENT_OPTION_CGROUPS
	} kind;
	const char *text;
};

struct settings {
	VECTOR(struct event_option) event_options;
	struct sampling sampling;
	bool call_graph_named; /* by --call-graph, as opposed to -g */
	bool off_cpu, wall, no_bpf_events, descendants, keep_running;

	char *const *command; /* or NULL */
	number_set pids, tids, cpus;
	const char *user; /* the argument of -u, or NULL */
	uid_t uid;
	bool all_cpus, has_cgroups, inherit_chosen;

	/* In nanoseconds. The events are enabled and disabled in turn at the `toggles` of -D. */
	VECTOR(uint64_t) toggles;
	uint64_t duration, interval;
	uint64_t flush_interval; /* 0: the default */
	const char *control;

	uint64_t ring_pages;   /* 0: the default */
	bool snapshot_at_exit; /* -Se */
	uint64_t buffer_size;
	const char *output;
	label_list labels;
	struct guest_options guests;
	char *const *command_line;
};

/* Fills in the settings that the options imply. Returns NULL, or how the options conflict. */
const char *settings_complete(struct settings *settings);
/* Adds the processes that -p and -u select right now. */
void settings_target_processes(const struct settings *settings, number_set *pids);
/* Adds the threads that -p, -t and -u select right now. */
void settings_target_threads(const struct settings *settings, number_set *tids);
void settings_free(struct settings *settings);

const char *settings_parse_events(void *settings, const char *argument);
const char *settings_parse_filter(void *settings, const char *argument);
const char *settings_parse_cgroups(void *settings, const char *argument);
const char *settings_parse_call_graph(void *settings, const char *argument);
const char *settings_parse_tasks(void *set, const char *argument);
const char *settings_parse_user(void *settings, const char *argument);
const char *settings_parse_cpus(void *set, const char *argument);
const char *settings_parse_delay(void *settings, const char *argument);
const char *settings_parse_interval(void *settings, const char *argument);
const char *settings_parse_snapshot(void *settings, const char *argument);
const char *settings_parse_ring_size(void *settings, const char *argument);

static inline struct probe_targets settings_probe_targets(const struct settings *settings)
{
	return (struct probe_targets){settings->command, &settings->pids, &settings->tids};
}
