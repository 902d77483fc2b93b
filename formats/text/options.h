/*
 * The options of the text format, named after those of perf script. Zeroed, they give the default.
 */
#pragma once

#include "formats/text/fields.h"

struct time_options {
	bool ns, reltime, deltatime;
};

/* The --show-*-events flags. */
struct shown_records {
	bool task, mmap, context_switch, namespaces, cgroup, lost, throttle, round, bpf, text_poke;
};

/* --call-trace, --call-ret-trace and --insn-trace, which show only some decoded samples. */
enum trace_view {
	VIEW_ALL,
	VIEW_CALLS,
	VIEW_CALLS_AND_RETURNS,
	VIEW_INSTRUCTIONS
};

struct text_options {
	enum trace_view trace_view;
	struct field_selection fields;
	struct time_options time;
	struct shown_records show;
	bool header, header_only, show_info, full_source_path;
	bool empty_stacks; /* --max-stack 0: lay samples out as with stacks, but print no frames */
};
