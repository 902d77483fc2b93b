/*
 * Looks up one event_spec and appends its evsels: several, if it is a glob or several PMUs have it.
 * Each function applies the terms but not the modifiers, and reports its own failure.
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

/* Also limits the evsel to the PMU's CPUs. */
void evsel_set_pmu(struct evsel *evsel, const struct pmu *pmu);
