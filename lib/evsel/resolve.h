/*
 * From one event's spelling to its requests: several, if it is a glob or if several PMUs have it.
 * Each function appends to the list, applies the terms but not the modifiers, and reports faults.
 */
#pragma once

#include "evsel/evsel.h"

bool resolve_name(struct evlist *list, const struct event_spec *spec);
bool resolve_tracepoint(struct evlist *list, const struct event_spec *spec);
/* PMU/TERMS/, or else ALIAS/TERMS/ if `alias` is given. */
bool resolve_on_pmu(struct evlist *list, const struct event_spec *spec, const struct pmu *pmu,
		    const char *alias);
/* Reads "ADDRESS[/LENGTH][:ACCESS]" and the suffix at `*at`. */
bool resolve_breakpoint(struct evlist *list, const char **at, struct event_spec *spec);

/* Ties a request to a PMU's CPUs. */
void evsel_set_pmu(struct evsel *evsel, const struct pmu *pmu);
