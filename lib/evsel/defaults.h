/* The choices of events and groups that are left to us, made by trying them on this process. */
#pragma once

#include "evsel/evlist.h"

bool evlist_add_default(struct evlist *list, const struct sampling *sampling);
/* Breaks up the groups of one event, and those marked :W that the PMU cannot hold. */
void evlist_break_groups(struct evlist *list);
