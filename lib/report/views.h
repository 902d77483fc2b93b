/*
 * The tables that preport can make of one event. Each view fills a zeroed table, hottest row first
 * unless it says otherwise, and in an order that does not depend on that of the samples.
 */
#pragma once

#include "report/rows.h"
#include "report/table.h"

struct view_options {
	struct sort_keys keys;
	bool by_total;        /* order and compare by total share, not self */
	bool hide_total;      /* stacks were not read */
	bool hide_samples;    /* periods were faded, so the counts would not match them */
	double percent_limit; /* leave out smaller rows */
	const char *callers;  /* a symbol, for view_callers() */
	uint64_t depth;       /* of its callers' tree */
	const char *annotate; /* a symbol, for view_lines() */
	bool gate;            /* a growth beyond `fail_over` points passes the user's limit */
	double fail_over;
};

typedef void view(struct table *table, const struct profile *profile,
		  const struct profile_event *event, const struct view_options *options);

view view_hottest;
/* Largest change first. Reports each row that passes the limit. Empty without a baseline event. */
view view_changes;
/* Both are empty if the symbol has no samples. The second is in the order of the source. */
view view_callers, view_lines;
