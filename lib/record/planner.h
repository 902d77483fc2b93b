/* Turns the settings into a plan: the user's events, the internal ones, their attrs and CPUs. */
#pragma once

#include "record/plan.h"

/* Reports its own failure. Call plan_free() whatever the result, after closing the events. */
bool planner_run(struct record_plan *plan, const struct settings *settings);
