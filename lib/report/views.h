/*
 * The tables that preport can make of one event. To add a view, write its functions in a file of
 * their own, declare them here, and give it a row in views.c and a section in man/preport.1.
 *
 * The order of a table's rows never depends on the order in which the samples came.
 */
#pragma once

#include "report/rows.h"

#define DEFAULT_SORT_ORDER "comm,dso,sym"

struct view_options {
	const char *argument; /* of the view's own option: a symbol, or the baseline's path */
	struct sort_order order;
	bool by_total;        /* --children */
	bool hide_total;      /* --no-children: stacks are not read */
	bool hide_samples;    /* --live decays the periods, so the counts would not match them */
	double percent_limit; /* leave out smaller rows */
	uint64_t depth;       /* levels of callers */
	bool has_fail_over;
	double fail_over; /* in percentage points */
};

/* Fills a zeroed table. */
typedef void view_fill(struct table *table, const struct profile *profile,
		       const struct profile_event *event, const struct view_options *options);
/* Reports a failure and returns false if the finished profile cannot answer the question. */
typedef bool view_check(const struct profile *profile, const struct view_options *options);

struct view {
	const char *option, *argument, *help; /* as in struct cli_option */
	view_fill *fill;
	view_check *check;         /* or NULL */
	const char *heading;       /* printed before the argument, above each table; or NULL */
	const char *default_order; /* or NULL for DEFAULT_SORT_ORDER */
	struct profile_options needs;
	bool needs_stacks; /* despite --no-children */
	bool has_baseline; /* the argument is a recording to compare with */
};

/* The first is the default, and has no option. An entry without `fill` ends the table. */
extern const struct view views[];

view_fill hottest_fill, callers_fill, annotate_fill, diff_fill;
view_check callers_check, annotate_check, diff_check;

/* Reports a failure unless some sample is in that function, and has a source line if needed. */
bool view_check_symbol(const struct profile *profile, const char *symbol, bool needs_line);
