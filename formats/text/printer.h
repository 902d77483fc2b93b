/*
 * The state that the files of the text format share.
 *
 * All that follows from an event and the options is worked out once, into a plan, so that printing
 * a sample only tests bits and copies prepared text.
 */
#pragma once

#include "formats/text/frames.h"
#include "formats/text/options.h"
#include "select/events.h"
#include "stream/field_names.h"
#include "stream/stat.h"

struct plan {
	uint64_t fields; /* 0: the event is hidden */
	bool shows_stack;
	bool vetted; /* its samples are known to hold what was asked for */
	bool selected, switches_on, switches_off;
	uint64_t missing;
	const struct tracepoint *tracepoint;
	struct buffer name; /* aligned and escaped, with its colon */
	/* The period and the name together, since the period seldom changes. */
	struct buffer label;
	uint64_t label_period;
	bool has_label;
};

struct text_printer {
	struct format format;
	struct session *session;
	struct buffer *out;
	const struct text_options *options;
	struct frame_printer *frames;
	struct source_files *sources; /* made on first use */
	size_t data_source_width;     /* the widest so far */
	struct event_choice chosen, switch_on, switch_off;
	uint64_t marks;
	bool stopped;

	/* The rest is for the current stream. */
	VECTOR(struct plan) plans; /* by event index */
	bool header_is_due, switched_off, saw_counts;
	struct register_names registers;
	struct map cgroups; /* paths by id */
	struct stat_rounds counts;
	struct prefix_printer prefix;
};

void text_print_sample(struct text_printer *printer, struct plan *plan, const struct step *step);

/* The fields that come before the ip or stack, and those that follow it. */
#define TEXT_LEADING_EXTRAS                                                                        \
	(TEXT_ADDR | TEXT_DATA_SRC | TEXT_WEIGHT | TEXT_INS_LAT | TEXT_RETIRE_LAT | TEXT_CGROUP)
#define TEXT_TRAILING_EXTRAS                                                                       \
	(TEXT_IREGS | TEXT_UREGS | TEXT_BRSTACK | TEXT_BRSTACKSYM | TEXT_BRSTACKOFF |              \
	 TEXT_BPF_OUTPUT | TEXT_PHYS_ADDR | TEXT_PAGE_SIZE_DATA | TEXT_PAGE_SIZE_CODE)
void text_print_leading_extras(struct text_printer *printer, uint64_t fields,
			       const struct step *step);
void text_print_trailing_extras(struct text_printer *printer, uint64_t fields,
				const struct step *step);

/* For -F srccode: the text of the sample's source line, unless its thread's last sample had it. */
void text_print_source_code(struct text_printer *printer, const struct step *step);
void source_files_destroy(struct source_files *files);
