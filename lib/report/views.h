/*
 * The tables that preport can make of one event. To add a view, write its functions in a file of
 * their own, declare them here, and give it a row in views.c and a section in man/preport.1.
 *
 * The order of a table's rows never depends on the order in which the samples came.
 */
#pragma once

#include "aggregate/collector.h"
#include "report/rows.h"

#define DEFAULT_SORT_ORDER "comm,dso,sym"
/* Lets a growth of exactly the limit pass, despite rounding errors. */
#define ROUNDING_POINTS 1e-9

struct view_options {
	const char *argument; /* of the view's own option, such as a symbol */
	struct sort_order order;
	uint64_t interval;    /* --every, in nanoseconds */
	const char *symbol;   /* --symbol, or NULL */
	bool by_total;        /* --children */
	bool hide_total;      /* --no-children: stacks are not read */
	bool hide_samples;    /* --live decays the periods, so the counts would not match them */
	double percent_limit; /* leave out smaller rows */
	uint64_t depth;       /* levels of calls; 0 for the view's default */
	bool absolute;        /* show periods, as times if they are, and compare those */
	bool thread_names;    /* show the name beside a tid or pid */
	bool allows_inlining; /* the profile has inline frames only to explain a row's growth */
	uint64_t top;         /* --top, if it counts functions or the rows of each interval; or 0 */
	bool is_json, short_names, no_demangle; /* for a view that composes its own text */
	bool has_fail_over, has_fail_total;
	double fail_over;  /* in percentage points */
	double fail_total; /* in percent */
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
	view_fill *fill_total;     /* or NULL; at most one row, printed above the table */
	const char *heading;       /* printed before the argument, above each table; or NULL */
	const char *default_order; /* or NULL for DEFAULT_SORT_ORDER; "" for no keys */
	double default_percent_limit;
	struct profile_options needs;
	bool splits_unknown; /* by default */
	bool needs_stacks;   /* despite --no-children */
	bool has_baseline;   /* the argument is a recording to compare with */
	bool joins_wall;     /* see WALL_EVENT_NAME */
	view_fill
		*fill_threads; /* or NULL; a table above the other. Only wall time is then shown. */
	collector_factory *create; /* for a view of intervals, in place of collector_create() */
	bool lacks_frames;         /* it cannot be sorted by the keys of frames */
	const char *(*check_argument)(const char *argument); /* or NULL; says what is wrong */
};

/* The first is the default, and has no option. An entry without `fill` ends the table. */
extern const struct view views[];
/* --annotate with --asm. */
extern const struct view asm_view;

view_fill hottest_fill, tree_fill, callers_fill, callees_fill, annotate_fill, diff_fill,
	diff_total_fill;
view_fill series_fill, cores_fill, wall_fill, wall_threads_fill, syscalls_fill, sched_fill,
	latency_fill;
view_check series_check, wall_check, callers_check, annotate_check, diff_check;

view_fill asm_fill;
view_check asm_check;

/* For a view that needs call chains. */
view_check view_check_stacks;
/* Adds a cell that JSON always has, and that people see with --absolute. */
void view_put_period(struct table *table, const struct profile_event *event,
		     const struct view_options *options, const char *key, const char *time_title,
		     const char *count_title, uint64_t period);
const char *diff_verdict(double change, double noise, bool over_limit);
