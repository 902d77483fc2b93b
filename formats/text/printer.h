/*
 * The state that the files of the text format share.
 *
 * All that follows from an event and the options is worked out once, into a text_event, so that
 * printing a sample only tests bits and copies prepared text.
 */
#pragma once

#include "base/source_files.h"
#include "formats/text/callers.h"
#include "formats/text/prefix.h"
#include "session/calls.h"
#include "session/session.h"
#include "stream/field_names.h"

#define SRCCODE_THREADS 256
#define PERIOD_WIDTH 10

struct text_event {
	uint64_t fields;  /* 0: -F hides the event */
	uint64_t missing; /* asked for, but not recorded */
	bool shows_stack;
	bool is_branch; /* printed as "ip => addr" */
	bool checked;   /* nothing is missing, and `tracepoint` is set */
	const struct tracepoint *tracepoint;
	struct buffer name; /* aligned and escaped, with its colon */
	/* The period and the name together, since the period seldom changes. */
	struct buffer label;
	uint64_t label_period;
	/* These are for batches. */
	uint32_t thread_style;
	unsigned lookup;
	enum {
		SHOWS_NO_ADDRESS,
		SHOWS_IP,
		SHOWS_STACK
	} addresses;
};

struct text_printer {
	struct consumer consumer;
	struct session *session;
	struct buffer *out;
	const struct text_options *options;
	unsigned lookup; /* enum lookup_flags */
	struct frame_printer *frames;
	struct callers_cache callers;
	size_t data_source_width; /* the widest so far */
	uint64_t finished_rounds;
	struct branch_info branch; /* of the current sample, if a field needs it */
	size_t depth, call_width;  /* for -F callindent */
	bool view_has_samples, batches_have_ips, batches_have_stacks;
	struct source_files sources;
	struct last_srccode {
		int32_t tid;
		struct source_line source;
	} last_srccode[SRCCODE_THREADS];

	/* The rest is for the current stream. */
	bool header_is_due, printed_stat_heading;
	struct register_names registers;
	struct map cgroups; /* paths by id */
	struct prefix_printer prefix;
	struct calls calls;
};

static inline struct text_printer *printer_of(struct consumer *consumer)
{
	return container_of(consumer, struct text_printer, consumer);
}

void text_print_sample(struct text_printer *printer, struct text_event *event,
		       const struct step *step);

/* In batch.c: the same lines, faster, for the usual fields. See session/batch.h. */
bool text_plan_batches(struct consumer *consumer, const struct event *event,
		       struct batch_plan *plan);
void text_print_batch(struct consumer *consumer, struct batch *batch);

/* The fields that come before the ip or stack, and those that follow it. */
#define TEXT_LEADING_EXTRAS                                                                        \
	(TEXT_ADDR | TEXT_DATA_SRC | TEXT_WEIGHT | TEXT_INS_LAT | TEXT_RETIRE_LAT | TEXT_CGROUP)
#define TEXT_TRAILING_EXTRAS                                                                       \
	(TEXT_IREGS | TEXT_UREGS | TEXT_BRSTACK | TEXT_BRSTACKSYM | TEXT_BRSTACKOFF |              \
	 TEXT_BPF_OUTPUT | TEXT_PHYS_ADDR | TEXT_PAGE_SIZE_DATA | TEXT_PAGE_SIZE_CODE |            \
	 TEXT_INSTRUCTION_FIELDS | TEXT_IPC)
void text_print_leading_extras(struct text_printer *printer, uint64_t fields,
			       const struct step *step);
void text_print_trailing_extras(struct text_printer *printer, uint64_t fields,
				const struct step *step);

/* For -F srccode: the text of the sample's source line, unless its thread's last sample had it. */
void text_print_source_code(struct text_printer *printer, const struct step *step);

/* Prints nothing unless `fields` has one of TEXT_INSTRUCTION_FIELDS. */
void text_print_insn(struct text_printer *printer, uint64_t fields, const struct step *step);

/* In decoded.c. The first comes before the others, and returns whether to print the sample. */
bool text_follow_decoded(struct text_printer *printer, uint64_t fields, const struct step *step);
void text_print_flags(struct text_printer *printer, uint64_t fields, const struct step *step);
void text_print_call(struct text_printer *printer, uint64_t fields, const struct sample *sample);
void text_print_branch_target(struct text_printer *printer, uint64_t fields,
			      const struct step *step);
void text_print_ipc(struct text_printer *printer);
void text_print_trace_error(const struct record *record, struct buffer *out);
/* Warns if the input had no samples of the kind that the trace view shows. */
void text_report_view(const struct text_printer *printer);
