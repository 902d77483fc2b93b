/* What the two forms of --annotate share: the choice of functions, and the text of source lines. */
#pragma once

#include "report/views.h"

struct ranked_function {
	uint32_t number; /* in whichever table the caller uses */
	const char *name;
	struct weight weight;
};

/* Indexed by number until annotate_keep_hottest(). */
typedef VECTOR(struct ranked_function) ranked_functions;

void annotate_add_weight(ranked_functions *ranked, uint32_t number, const char *name,
			 struct weight weight);
/* Sorts the hottest first, and keeps as many as the options ask for. */
void annotate_keep_hottest(ranked_functions *ranked, const struct profile_event *event,
			   const struct view_options *options);
/* Expands tabs and cuts a long line. The table owns the result. */
const char *annotate_display_line(struct table *table, struct span source);
