/* For a table that is sorted by tid or pid but not by comm: the name that most samples have. */
#pragma once

#include "report/rows.h"

struct thread_names {
	size_t key;       /* the id's position in the sort order */
	struct map by_id; /* empty if the table needs no names */
};

struct thread_names thread_names_find(const struct profile *profile,
				      const struct profile_event *event,
				      const struct sort_order *order);
/* Adds the row's cell, if the table needs one. Unless `is_shown`, only JSON has it. */
void thread_names_put(const struct thread_names *names, const struct row *row, bool is_shown,
		      struct table *table);
void thread_names_free(struct thread_names *names);
