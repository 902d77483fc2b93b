/*
 * preport's document: for each event a heading and the table of the chosen view.
 */
#pragma once

#include "report/views.h"

enum report_style {
	REPORT_TEXT,
	REPORT_MARKDOWN,
	REPORT_JSON, /* one object on one line */
};

struct report_options {
	struct view_options view;
	enum report_style style;
	bool has_baseline;
	uint64_t top; /* rows for each event; 0: all */
};

/* What the profile must tell apart for such a report. */
struct profile_options report_tally_options(const struct report_options *options);
/* Reports why the finished profile cannot answer what was asked, if it cannot. */
bool report_is_possible(const struct profile *profile, const struct report_options *options);
void report_put(struct buffer *out, const struct profile *profile,
		const struct report_options *options);
