/*
 * The private types of lib/evsel. Other folders use evsel/evlist.h.
 *
 * An evsel is built in three steps. Parsing sets the attr's type, config and modifier bits, and
 * saves the rest in an event_config. Configuring completes the attr from that and the command line.
 * The first open applies any fallbacks. Strings live in the list's arena until the list is freed.
 */
#pragma once

#include "base/arena.h"
#include "base/parse.h"
#include "evsel/evlist.h"
#include "evsel/pmu.h"
#include "probe/probe.h"
#include "sys/tracefs.h"

enum tristate {
	TRISTATE_UNSET,
	TRISTATE_YES,
	TRISTATE_NO
};

struct event_config {
	/* From the name. */
	const struct pmu *pmu;     /* NULL for events that can join a group on any PMU */
	const char *system, *name; /* a tracepoint's directory in tracefs */
	struct probe *probe;
	bool is_default;     /* added because there was no -e */
	bool is_variant;     /* its name matched on several PMUs, and this is one of them */
	bool only_in_kernel; /* would count nothing if confined to user space */

	/* From modifiers. No fallback may change what a chose_ flag says that the user set. */
	bool chose_privilege, chose_guest, max_precision, reads_values, weak_group;

	/* From terms. Zero leaves the choice to the command line. */
	bool chose_name, chose_call_graph, chose_branches;
	struct sampling own;
	enum tristate time, inherit, overwrite;

	/* From opening. */
	bool opened, fell_back_to_user, fell_back_to_clock;
};

/* What the evsels of one list share. */
struct event_sources {
	struct arena arena;
	struct pmus pmus;
	struct tracefs tracefs;
	struct probes probes;
	size_t last_added; /* the first evsel of the latest -e */
	bool told_user_only, told_clock;
};

/* KEY or KEY=VALUE, between an event's slashes. */
struct term {
	const char *key;
	const char *value; /* or NULL */
};

struct terms {
	struct term *items;
	size_t count;
	bool present; /* there were slashes, perhaps with nothing between them */
};

/* One event of -e, split into its parts but not yet looked up. */
struct event_spec {
	const char *text; /* all of it, for messages and as the event's name */
	const char *name;
	const char *tracepoint; /* what follows "SYSTEM:", or NULL */
	struct terms terms;
	const char *modifiers;
};

struct event_sources *evlist_sources(struct evlist *list);

/* These append to the list, which invalidates pointers to its evsels. `name` is not copied. */
struct evsel *evlist_append(struct evlist *list, const char *name, uint32_t type, uint64_t config);
struct evsel *evlist_duplicate(struct evlist *list, size_t index);
/* Removes the evsels from `first` up to `end`. Later ones move down, so their indexes change. */
void evlist_remove(struct evlist *list, size_t first, size_t end);

/* In defaults.c. The second breaks up groups of one, and :W groups that the PMU cannot hold. */
bool evlist_add_default(struct evlist *list, const struct sampling *sampling);
void evlist_break_groups(struct evlist *list);
/* In address_filter.c. Turns perf's address filters, which may name functions, into numbers. */
bool evsel_add_address_filters(struct evlist *list, struct evsel *evsel, const char *text);
/* In list.c. Reports that no event has this name, and suggests similar ones. */
void report_unknown_event(struct event_sources *sources, const struct event_spec *spec);
/* In sampling.c, for --call-graph and for terms. Each returns NULL, or what is wrong. */
const char *sampling_parse_stack_size(struct sampling *sampling, const char *argument);
const char *sampling_parse_max_stack(struct sampling *sampling, const char *argument);
/* With -vv, prints the attr on one line. */
void evsel_show(const char *stage, const struct evsel *evsel);

static inline bool evlist_is_member(const struct evlist *list, size_t index)
{
	int leader = list->evsels.items[index].leader;

	return leader >= 0 && (size_t)leader != index;
}

static inline bool evsel_is_uncore(const struct evsel *evsel)
{
	return evsel->config->pmu && evsel->config->pmu->is_uncore;
}

static inline bool attr_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}
