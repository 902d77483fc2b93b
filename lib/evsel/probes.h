/* The evsels of probes, one for each tracepoint. Every function reports its own failure. */
#pragma once

#include "evsel/evsel.h"

/* Whether `text` starts with a probe. A tracepoint that perf probe made goes before a marker. */
bool names_probe(struct evlist *list, const char *text);
/* Reads a probe at `*at`, with its terms, modifiers and fetch arguments, and appends its evsels. */
bool resolve_probe(struct evlist *list, const char **at, struct event_spec *spec);
/* Creates the tracepoints and gives each evsel its id. Also removes what killed recorders left. */
bool evlist_install_probes(struct evlist *list, const struct sampling *sampling);
