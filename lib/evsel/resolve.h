/*
 * From one event's spelling to its requests: several, if it is a glob or if several PMUs have it.
 * Each function appends to the list, applies the terms but not the modifiers, and reports faults.
 */
#pragma once

#include "evsel/evsel.h"

bool resolve_name(struct event_list *list, const struct spelling *spelling);
bool resolve_tracepoint(struct event_list *list, const struct spelling *spelling);
/* PMU/TERMS/, or else ALIAS/TERMS/ if `alias` is given. */
bool resolve_on_pmu(struct event_list *list, const struct spelling *spelling, const struct pmu *pmu,
		    const char *alias);
/* Reads "ADDRESS[/LENGTH][:ACCESS]" and the suffix at `*at`. */
bool resolve_breakpoint(struct event_list *list, const char **at, struct spelling *spelling);

/* Ties a request to a PMU's CPUs. */
void request_bind(struct event_request *request, const struct pmu *pmu);
