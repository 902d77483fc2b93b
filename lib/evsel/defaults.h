/* Default events and weak groups. Both are settled by trying to open events on this process. */
#pragma once

#include "evsel/evlist.h"

bool evlist_add_default(struct evlist *list, const struct sampling *sampling);
/* Breaks up the groups of one event, and those marked :W that the PMU cannot hold. */
void evlist_break_groups(struct evlist *list);
