/* The names of this machine's events, for --list and for suggestions. */
#pragma once

#include "evsel/evsel.h"

/* Reports that nothing has this name, with the nearest names that exist. */
void report_unknown_event(struct event_sources *sources, const struct event_spec *spec);
