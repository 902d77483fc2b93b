/*
 * Events that write hardware trace to an AUX area instead of samples to a ring.
 *
 * Their defaults come from sysfs, as perf's do, and the user's terms override them. A recording has
 * at most one kind of trace, because a stream has one AUXTRACE_INFO. Errors are reported.
 */
#pragma once

#include "evsel/evsel.h"

/* Before the terms: sets `trace` and the default config, if the evsel's PMU is one for trace. */
void auxtrace_set_defaults(struct evsel *evsel);
/* The term @NAME, which sends CoreSight trace to that sink. */
bool auxtrace_set_sink(struct evsel *evsel, const char *name);
/* Checks the list's trace events, and adds to `sampling` what their decoders need of the others. */
bool auxtrace_prepare(struct evlist *list, struct sampling *sampling);
/* Completes the attr of a trace event, after the settings that every event has. */
void auxtrace_configure(struct evsel *evsel, const struct sampling *sampling);
