/*
 * The names that CPU vendors give to the events of their cores, such as inst_retired.any, from
 * libpfm4. It chooses the tables by this machine's CPU, or by $LIBPFM_FORCE_PMU.
 *
 * The library is loaded by the first call, so ask only when nothing else knows a name. Without it
 * there are no such events.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/common.h"

/* Sets the attr's type and config words, or else leaves it alone. Case does not matter. */
bool vendor_encode(const char *name, struct perf_event_attr *attr);
/* Visits each name, in lower case. The strings last only for the call. */
void vendor_visit(void (*visit)(void *context, const char *name, const char *description),
		  void *context);
/* NULL if there are tables, or else why not. */
const char *vendor_problem(void);
