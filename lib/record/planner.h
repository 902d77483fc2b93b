/* Turns the settings into a plan: the user's events, the internal ones, their attrs and CPUs. */
#pragma once

#include "record/plan.h"

/* Reports its own failure. Call plan_free() whatever the result, after closing the events. */
bool planner_run(struct record_plan *plan, const struct settings *settings);
/* Reports an event or a filter that cannot be parsed. It opens nothing. */
bool planner_check_events(const struct settings *settings);
