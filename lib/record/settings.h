/*
 * What the command line asks of a recording.
 *
 * Options only note things down here. Nothing touches the kernel until all of them are parsed, so
 * wrong usage leaves no probe behind. The parsers have the shape of cli_parser, and their target
 * is the whole structure.
 */
#pragma once

#include "evsel/evlist.h"
#include "sys/procfs.h"

#define DEFAULT_BUFFER_SIZE (64 * MIB)

/* -e, --filter and -G refer to one another by their order. */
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
	bool off_cpu, no_bpf_events;

	char *const *command; /* or NULL */
	number_set pids, tids, cpus;
	const char *user; /* as -u spelled it, or NULL */
	uid_t uid;
	bool all_cpus, has_cgroups, inherit_chosen;

	/* Nanoseconds. Events that start disabled are switched on and off in turn at `toggles`. */
	VECTOR(uint64_t) toggles;
	uint64_t duration, interval;
	const char *control;

	uint64_t ring_pages; /* 0: the default */
	uint64_t buffer_size;
	const char *output;
	char *const *command_line;
};

/* Works out what the options imply together. Returns NULL, or why they do not fit. */
const char *settings_complete(struct settings *settings);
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
const char *settings_parse_ring_size(void *settings, const char *argument);
