/* The choices of events and groups that are left to us, made by trying them on this process. */
#pragma once

#include "evsel/evlist.h"

bool selection_add_default(struct event_list *list, const struct sampling *sampling);
/* Breaks up the groups of one event, and those marked :W that the PMU cannot hold. */
void selection_dissolve_groups(struct event_list *list);
