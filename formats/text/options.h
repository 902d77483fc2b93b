/*
 * The text of perf script: a line for each sample, followed by its stack if it has one, and on
 * request a line for each of the other records. pdump(1) lists where the two differ.
 */
#pragma once

#include "formats/format.h"
#include "formats/text/fields.h"
#include "formats/text/prefix.h"

/* The --show-*-events flags. */
struct shown_records {
	bool task, mmap, context_switch, namespaces, cgroup, lost, throttle, round, bpf, text_poke;
	bool on_off;
};

struct text_options {
	struct field_selection fields;
	struct time_style time;
	struct shown_records show;
	bool hide_call_graph, inlines, full_source_path;
	bool header, header_only, full_header;
	uint64_t max_stack;
	const char *event;                  /* only this event's samples, or NULL */
	const char *switch_on, *switch_off; /* events that start and stop the printing, or NULL */
};

/* `options` must last until the format is finished. */
struct format *text_format_create(struct session *session, struct output *output,
				  const struct text_options *options);
