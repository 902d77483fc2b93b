/* Attrs as text, for -vv. */
#pragma once

#include "evsel/evlist.h"

/* One line with the fields that are not zero, named as in <linux/perf_event.h>. */
void evsel_show(const char *stage, const struct evsel *evsel);
