/* The names of this machine's events, for --list and for suggestions. */
#pragma once

#include "evsel/evsel.h"

/* Reports that no event has this name, and suggests similar ones. */
void report_unknown_event(struct event_sources *sources, const struct event_spec *spec);
