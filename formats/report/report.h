/*
 * preport's output: for each event, a heading and the chosen view's table.
 */
#pragma once

#include "aggregate/collector.h"
#include "report/views.h"

enum report_style {
	REPORT_TEXT,
	REPORT_MARKDOWN,
	REPORT_JSON, /* one object on one line */
};

struct report_options {
	const struct view *view;
	struct view_options view_options;
	enum report_style style;
	bool short_names, split_unknown;
	strlist baseline;
	uint64_t top; /* rows for each event; 0 for all */
};

/* For a collector that prints the report when the input ends. `options` must last until then. */
struct collector_options report_collector_options(const struct report_options *options);
/* Reports a failure and returns false if the profile cannot answer the view's question. */
bool report_check(const struct profile *profile, const struct report_options *options);
void report_put(struct buffer *out, const struct profile *profile,
		const struct report_options *options);
