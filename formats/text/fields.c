#include "formats/text/fields.h"

#include <stdio.h>

#include "base/parse.h"
#include "stream/branch_text.h"

#define LOCATION (TEXT_IP | TEXT_SYM | TEXT_SYMOFF | TEXT_DSO)
#define COMMON_DEFAULTS (TEXT_COMM | TEXT_TID | TEXT_CPU | TEXT_TIME | TEXT_EVENT)
#define MEMORY_DEFAULTS                                                                            \
	(TEXT_ADDR | TEXT_DATA_SRC | TEXT_WEIGHT | TEXT_INS_LAT | TEXT_PHYS_ADDR |                 \
	 TEXT_PAGE_SIZE_DATA | TEXT_PAGE_SIZE_CODE)
#define NO_DECODER "needs the code between branches, which pdump does not follow; use perf script"

static const struct field {
	const char *name;
	uint64_t bit;     /* 0: refused */
	uint64_t needs;   /* any of these sample_type bits, if not 0 */
	const char *hint; /* how to record it, or why it is refused */
} known_fields[] = {
	{"comm", TEXT_COMM, 0, NULL},
	{"pid", TEXT_PID, PERF_SAMPLE_TID, "thread ids"},
	{"tid", TEXT_TID, PERF_SAMPLE_TID, "thread ids"},
	{"cpu", TEXT_CPU, PERF_SAMPLE_CPU, "--sample-cpu"},
	{"misc", TEXT_MISC, 0, NULL},
	{"tod", TEXT_TOD, PERF_SAMPLE_TIME, "-k monotonic"},
	{"time", TEXT_TIME, PERF_SAMPLE_TIME, "time stamps"},
	{"period", TEXT_PERIOD, 0, NULL},
	{"event", TEXT_EVENT, 0, NULL},
	{"flags", TEXT_FLAGS, 0, NULL},
	{"trace", TEXT_TRACE, 0, NULL},
	{"addr", TEXT_ADDR, PERF_SAMPLE_ADDR, "-d"},
	{"data_src", TEXT_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d"},
	{"weight", TEXT_WEIGHT, PERF_SAMPLE_WEIGHT_TYPE, "-W"},
	{"ins_lat", TEXT_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W"},
	{"retire_lat", TEXT_RETIRE_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W"},
	{"cgroup", TEXT_CGROUP, PERF_SAMPLE_CGROUP, "--all-cgroups"},
	{"ip", TEXT_IP, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN, "instruction pointers"},
	{"sym", TEXT_SYM, 0, NULL},
	{"symoff", TEXT_SYMOFF, 0, NULL},
	{"dso", TEXT_DSO, 0, NULL},
	{"dsoff", TEXT_DSOFF, 0, NULL},
	{"srcline", TEXT_SRCLINE, 0, NULL},
	{"srccode", TEXT_SRCCODE, 0, NULL},
	{"iregs", TEXT_IREGS, PERF_SAMPLE_REGS_INTR, "--intr-regs"},
	{"uregs", TEXT_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs"},
	{"brstack", TEXT_BRSTACK, 0, NULL},
	{"brstacksym", TEXT_BRSTACKSYM, 0, NULL},
	{"brstackoff", TEXT_BRSTACKOFF, 0, NULL},
	{"bpf-output", TEXT_BPF_OUTPUT, 0, NULL},
	{"phys_addr", TEXT_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data"},
	{"data_page_size", TEXT_PAGE_SIZE_DATA, PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size"},
	{"code_page_size", TEXT_PAGE_SIZE_CODE, PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size"},
	{"callindent", TEXT_CALLINDENT, 0, NULL},
	{"ipc", TEXT_IPC, 0, NULL},
	{"synth", TEXT_SYNTH, 0, NULL},
	{"machine_pid", TEXT_BLANK, 0, NULL},
	{"vcpu", TEXT_BLANK, 0, NULL},
	{"insn", TEXT_INSN, PERF_SAMPLE_IP, "instruction pointers"},
	{"insnlen", TEXT_INSNLEN, PERF_SAMPLE_IP, "instruction pointers"},
	{"disasm", TEXT_DISASM, PERF_SAMPLE_IP, "instruction pointers"},
	{"brstackinsn", 0, 0, NO_DECODER},
	{"brstackinsnlen", 0, 0, NO_DECODER},
	{"brstackdisasm", 0, 0, NO_DECODER},
	{"brcntr", 0, 0, NO_DECODER},
	{"metric", 0, 0, "needs perf's metric tables, which pdump does not have; use perf script"},
};

static const char *const class_names[CLASS_OTHER] = {
	[CLASS_HARDWARE] = "hw", [CLASS_SOFTWARE] = "sw",      [CLASS_TRACEPOINT] = "trace",
	[CLASS_RAW] = "raw",     [CLASS_BREAKPOINT] = "break", [CLASS_SYNTHESIZED] = "synth",
};

static const struct field *field_by_name(struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_fields); i++) {
		if (span_equal(name, span_of_string(known_fields[i].name)))
			return &known_fields[i];
	}
	return NULL;
}

static const struct field *first_field(uint64_t fields)
{
	const struct field *field = known_fields;

	while (!(field->bit & fields))
		field++;
	return field;
}

const char *field_name(uint64_t fields)
{
	return first_field(fields)->name;
}

const char *field_record_option(uint64_t fields)
{
	return first_field(fields)->hint;
}

static const char *describe_problem(struct span name, const char *problem)
{
	static char message[256];

	(void)snprintf(message, sizeof(message), "'%.*s' %s", (int)min_u64(name.size, 64),
		       name.data, problem);
	return message;
}

static const char *check_complete_list(uint64_t fields)
{
	if ((fields & TEXT_SYMOFF) && !(fields & TEXT_SYM))
		return "symoff needs sym";
	if ((fields & TEXT_SRCLINE) && !(fields & TEXT_IP))
		return "srcline needs ip";
	return NULL;
}

static const char *parse_list(const char *list, struct field_request *request)
{
	bool adjusts = false, replaces = false;

	for (size_t length; *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");

		struct span item = trim_item(span_of(list, length));

		if (!item.size)
			continue;

		bool removes = item.data[0] == '-', is_signed = removes || item.data[0] == '+';
		struct span name = span_of(item.data + is_signed, item.size - is_signed);
		const struct field *field = field_by_name(name);

		if (!field)
			return describe_problem(name, "is not a field; pdump(1) lists them");
		if (!field->bit && !removes)
			return describe_problem(name, field->hint);
		adjusts |= is_signed;
		replaces |= !is_signed;
		request->wanted &= ~field->bit;
		request->unwanted &= ~field->bit;
		*(removes ? &request->unwanted : &request->wanted) |= field->bit;
	}
	if (adjusts && replaces)
		return "+FIELD and -FIELD cannot be mixed with plain names";
	request->replaces_defaults = !adjusts;
	return adjusts ? NULL : check_complete_list(request->wanted);
}

static void merge_request(struct field_request *into, const struct field_request *request)
{
	if (request->replaces_defaults) {
		*into = *request;
		return;
	}
	into->wanted = (into->wanted | request->wanted) & ~request->unwanted;
	into->unwanted = (into->unwanted | request->unwanted) & ~request->wanted;
}

static const char *parse_for_class(struct field_selection *selection, struct span type,
				   const char *list)
{
	struct field_request request = {0};
	size_t class = 0;

	while (class < CLASS_OTHER && !span_equal(type, span_of_string(class_names[class])))
		class ++;
	if (class == CLASS_OTHER)
		return describe_problem(type, "is not one of hw, sw, trace, raw, break and synth");

	const char *problem = parse_list(list, &request);

	if (problem)
		return problem;
	if ((request.wanted & TEXT_TRACE) && class != CLASS_TRACEPOINT)
		return "only tracepoints have the field trace";
	merge_request(&selection->classes[class], &request);
	return NULL;
}

const char *fields_select(void *target, const char *argument)
{
	struct field_selection *selection = target;
	struct field_request request = {0};
	const char *colon = strchr(argument, ':');

	if (colon)
		return parse_for_class(selection, span_of(argument, colon - argument), colon + 1);

	const char *problem = parse_list(argument, &request);

	if (problem)
		return problem;
	if (request.replaces_defaults && !request.wanted)
		return "no field is named";
	for (size_t i = 0; i < CLASS_COUNT; i++)
		merge_request(&selection->classes[i], &request);
	return NULL;
}

bool fields_requested(const struct field_selection *selection, uint64_t fields)
{
	for (size_t i = 0; i < CLASS_COUNT; i++) {
		if (selection->classes[i].wanted & fields)
			return true;
	}
	return false;
}

uint64_t fields_changed(const struct field_selection *selection)
{
	uint64_t fields = 0;

	for (const struct field_request *request = selection->classes;
	     request < selection->classes + CLASS_COUNT; request++)
		fields |= request->replaces_defaults ? UINT64_MAX
						     : request->wanted | request->unwanted;
	return fields;
}

static enum event_class class_of(const struct event *event)
{
	switch (event->attr.type) {
	case PERF_TYPE_HARDWARE:
		return CLASS_HARDWARE;
	case PERF_TYPE_SOFTWARE:
		return CLASS_SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return CLASS_TRACEPOINT;
	case PERF_TYPE_RAW:
		return CLASS_RAW;
	case PERF_TYPE_BREAKPOINT:
		return CLASS_BREAKPOINT;
	case TYPE_SYNTHESIZED:
		return CLASS_SYNTHESIZED;
	default:
		return CLASS_OTHER;
	}
}

static uint64_t default_fields(enum event_class class, bool shows_stacks)
{
	if (class == CLASS_TRACEPOINT)
		return COMMON_DEFAULTS | TEXT_TRACE | (shows_stacks ? LOCATION : 0);
	if (class == CLASS_SYNTHESIZED)
		return COMMON_DEFAULTS | TEXT_SYNTH | LOCATION;
	return COMMON_DEFAULTS | TEXT_PERIOD | TEXT_BPF_OUTPUT | LOCATION |
	       (class == CLASS_RAW ? MEMORY_DEFAULTS : 0);
}

static uint64_t unrecorded_fields(uint64_t sample_type)
{
	uint64_t fields = 0;

	for (size_t i = 0; i < ARRAY_SIZE(known_fields); i++) {
		if (known_fields[i].needs && !(sample_type & known_fields[i].needs))
			fields |= known_fields[i].bit;
	}
	return fields;
}

/* As in perf, asking for a payload or for branches that were not recorded is no error. */
uint64_t fields_absent_from(uint64_t sample_type)
{
	return unrecorded_fields(sample_type) |
	       (sample_type & PERF_SAMPLE_RAW ? 0 : TEXT_TRACE | TEXT_BPF_OUTPUT) |
	       (sample_type & PERF_SAMPLE_BRANCH_STACK
			? 0
			: TEXT_BRSTACK | TEXT_BRSTACKSYM | TEXT_BRSTACKOFF);
}

/* perf's off-CPU event is a BPF output event too, but its payload is not meant for reading. */
static bool has_bpf_output(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_BPF_OUTPUT) && !event_is_off_cpu(event);
}

uint64_t fields_of_event(const struct field_selection *selection, const struct event *event,
			 bool shows_stacks, uint64_t *missing)
{
	const struct field_request *request = &selection->classes[class_of(event)];
	uint64_t fields = request->wanted;

	if (!request->replaces_defaults)
		fields |= default_fields(class_of(event), shows_stacks) & ~request->unwanted;
	/* As in perf, a branch shows its target unasked only if there is no -F at all. */
	if (event_is_each_branch(event) && !fields_changed(selection))
		fields |= TEXT_ADDR;
	*missing = request->wanted & unrecorded_fields(event->attr.sample_type);
	/* As in perf, -F trace leaves the other types an empty list. */
	if (class_of(event) != CLASS_TRACEPOINT)
		fields &= ~(uint64_t)TEXT_TRACE;
	if (!fields)
		return 0;
	if (class_of(event) != CLASS_SYNTHESIZED)
		fields &= ~TEXT_SYNTH;
	if (!has_bpf_output(event))
		fields &= ~(uint64_t)TEXT_BPF_OUTPUT;
	/* Only an empty list hides an event. One with no recorded field prints empty lines. */
	return (fields & ~fields_absent_from(event->attr.sample_type)) | TEXT_BLANK;
}
