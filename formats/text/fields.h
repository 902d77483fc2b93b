/*
 * Which fields the text shows: perf script's -F.
 *
 * A field_selection records what -F asked for, by type of event; a zeroed one gives the defaults.
 * fields_of_event() combines that with what an event's samples hold.
 */
#pragma once

#include "stream/event.h"

enum text_field {
	TEXT_COMM = 1 << 0,
	TEXT_PID = 1 << 1,
	TEXT_TID = 1 << 2,
	TEXT_CPU = 1 << 3,
	TEXT_MISC = 1 << 4,
	TEXT_TOD = 1 << 5,
	TEXT_TIME = 1 << 6,
	TEXT_PERIOD = 1 << 7,
	TEXT_EVENT = 1 << 8,
	TEXT_FLAGS = 1 << 9,
	TEXT_TRACE = 1 << 10,
	TEXT_ADDR = 1 << 11,
	TEXT_DATA_SRC = 1 << 12,
	TEXT_WEIGHT = 1 << 13,
	TEXT_INS_LAT = 1 << 14,
	TEXT_RETIRE_LAT = 1 << 15,
	TEXT_CGROUP = 1 << 16,
	TEXT_IP = 1 << 17,
	TEXT_SYM = 1 << 18,
	TEXT_SYMOFF = 1 << 19,
	TEXT_DSO = 1 << 20,
	TEXT_SRCLINE = 1 << 21,
	TEXT_IREGS = 1 << 22,
	TEXT_UREGS = 1 << 23,
	TEXT_BRSTACK = 1 << 24,
	TEXT_BRSTACKSYM = 1 << 25,
	TEXT_BRSTACKOFF = 1 << 26,
	TEXT_BPF_OUTPUT = 1 << 27,
	TEXT_PHYS_ADDR = 1 << 28,
	TEXT_PAGE_SIZE_DATA = 1 << 29,
	TEXT_PAGE_SIZE_CODE = 1 << 30,
};

/* Any field that prints nothing, such as vcpu. */
#define TEXT_BLANK (1ULL << 31)
#define TEXT_DSOFF (1ULL << 32)
#define TEXT_SRCCODE (1ULL << 33)
#define TEXT_INSN (1ULL << 40)
#define TEXT_INSNLEN (1ULL << 41)
#define TEXT_IPC (1ULL << 42)
#define TEXT_CALLINDENT (1ULL << 43)
#define TEXT_SYNTH (1ULL << 44)
#define TEXT_DISASM (1ULL << 50)
#define TEXT_INSTRUCTION_FIELDS (TEXT_INSN | TEXT_INSNLEN | TEXT_DISASM)
/* Those that come from stream/branch.h. */
#define TEXT_BRANCH_INFO (TEXT_FLAGS | TEXT_INSTRUCTION_FIELDS | TEXT_IPC | TEXT_CALLINDENT)
#define TEXT_SOURCE_FIELDS (TEXT_SRCLINE | TEXT_SRCCODE)

enum event_class {
	CLASS_HARDWARE,
	CLASS_SOFTWARE,
	CLASS_TRACEPOINT,
	CLASS_RAW,
	CLASS_BREAKPOINT,
	CLASS_SYNTHESIZED, /* by a trace decoder: ptwrite, cbr and so on */
	CLASS_OTHER,
	CLASS_COUNT,
};

struct field_selection {
	struct field_request {
		bool replaces_defaults;
		uint64_t wanted, unwanted;
	} classes[CLASS_COUNT];
};

/* Applies one -F. Returns NULL, or what is wrong with it; a parser for cli/options.h. */
const char *fields_select(void *selection, const char *argument);
/* Whether any of `fields` was asked for by name. */
bool fields_requested(const struct field_selection *selection, uint64_t fields);
/* The fields that any -F added or removed. */
uint64_t fields_changed(const struct field_selection *selection);
/* What the event prints. `missing` gets the fields that were asked for but not recorded. */
uint64_t fields_of_event(const struct field_selection *selection, const struct event *event,
			 bool shows_stacks, uint64_t *missing);
/* The fields that cannot be printed from a sample with only these PERF_SAMPLE_* bits. */
uint64_t fields_absent_from(uint64_t sample_type);
/* The name of the first of `fields`, and the recorder's option that records it. */
const char *field_name(uint64_t fields);
const char *field_record_option(uint64_t fields);
