/* The evsels of probes, one for each tracepoint. Every function reports its own failure. */
#pragma once

#include "evsel/evsel.h"

/* Reads a probe at `*at`, with its terms, modifiers and fetch arguments, and appends its evsels. */
bool resolve_probe(struct evlist *list, const char **at, struct event_spec *spec);
/* Creates the tracepoints and gives each evsel its id. Also removes what killed recorders left. */
bool evlist_install_probes(struct evlist *list, const struct sampling *sampling);
