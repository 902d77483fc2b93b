/* -G: gives each event of a plan its cgroup. Functions that can fail report the failure. */
#pragma once

#include "record/plan.h"

/* Gives `names` in turn to the events from `*next` to `end`. A single name goes to all of them. */
bool cgroups_assign(struct record_plan *plan, const char *names, size_t *next, size_t end);
/* evlist_configure() may split an event into several of one name. They all get its cgroup. */
void cgroups_copy_to_new_events(struct record_plan *plan, size_t first_new);
/* If the user's events all share one cgroup, this confines the internal events to it too. */
bool cgroups_open(struct record_plan *plan);
