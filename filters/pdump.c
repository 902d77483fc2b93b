/* Prints streams: as perf script's text, as a raw dump, or in one of the other formats. */
#include <stdio.h>

#include "base/source_files.h"
#include "cli/baseline.h"
#include "cli/filter.h"
#include "cli/names.h"
#include "formats/format.h"

#define NO_LIMIT UINT64_MAX

static const struct output_format *format;
static struct format_options printing;
static struct session_options reading = {.inlines = true, .max_stack = NO_LIMIT};
static char format_choices[160] = "choose from";
static bool force, disassembles;

static void list_formats(void)
{
	for (size_t i = 0; output_formats[i]; i++) {
		size_t used = strlen(format_choices);

		(void)snprintf(format_choices + used, sizeof(format_choices) - used, "%s %s",
			       i ? "," : "", output_formats[i]->name);
	}
}

/* -D has no argument. */
static const char *choose_format(void *target, const char *name)
{
	(void)target;
	format = format_find(name ? name : "raw");
	return format ? NULL : format_choices;
}

/* As in perf script, each of these stands for a choice of fields. */
static const char *choose_trace_view(void *view, const char *argument)
{
	static const char *const fields[] = {[VIEW_CALLS] = "-ip,-addr,-event,-period,+callindent",
					     [VIEW_CALLS_AND_RETURNS] =
						     "-ip,-addr,-event,-period,+callindent,+flags",
					     [VIEW_INSTRUCTIONS] = "+insn,-event,-period"};

	if (argument && strcmp(argument, "raw") && strcmp(argument, "disasm"))
		return "expected raw or disasm";
	disassembles |= argument && !strcmp(argument, "disasm");
	printing.text.trace_view = *(enum trace_view *)view;
	printing.text.time.ns = true;
	return fields_select(&printing.text.fields, fields[printing.text.trace_view]);
}

static const struct cli_option options[] = {
	{0, "format", "NAME", choose_format, NULL, format_choices},
	{'D', "dump-raw-trace", NULL, choose_format, NULL, "dump every record, as --format raw"},
	{'e', "event", "EVENTS", names_replace, &reading.select.events, "print only these events"},
	{0, "pid", "PIDS", ranges_parse_numbers, &reading.select.pids,
	 "print only these processes"},
	{0, "tid", "TIDS", ranges_parse_numbers, &reading.select.tids, "print only these threads"},
	{'c', "comms", "NAMES", names_parse, &reading.select.comms,
	 "print only threads of these names"},
	{'C', "cpu", "CPUS", ranges_parse_numbers, &reading.select.cpus, "print only these CPUs"},
	{0, "time", "START,STOP", ranges_parse_times, &reading.select.times,
	 "print only this time range, in seconds"},
	TIME_RANGE_OPTIONS(&reading.select.when),
	{'F', "fields", "LIST", fields_select, &printing.text.fields,
	 "fields as in perf script: [TYPE:]NAME,... or +NAME,-NAME"},
	{'G', "hide-call-graph", NULL, cli_flag, &reading.ip_only,
	 "print the sampled address, not the stack"},
	{0, "max-stack", "N", cli_number, &reading.max_stack, "print at most N frames of a stack"},
	{0, "inline", NULL, cli_flag, &reading.inlines, "show inlined functions (the default)"},
	{0, "no-inline", NULL, cli_clear, &reading.inlines, "leave out inlined functions"},
	{0, "demangle", NULL, cli_clear, &reading.names.no_demangle,
	 "demangle C++ and Rust names (the default)"},
	{0, "full-source-path", NULL, cli_flag, &printing.text.full_source_path,
	 "give srcline whole paths"},
	SOURCE_MAP_OPTION,
	{0, "ns", NULL, cli_flag, &printing.text.time.ns, "print times in nanoseconds"},
	{0, "reltime", NULL, cli_flag, &printing.text.time.reltime,
	 "print times since the first line"},
	{0, "deltatime", NULL, cli_flag, &printing.text.time.deltatime,
	 "print times since the previous line"},
	{0, "header", NULL, cli_flag, &printing.text.header, "print each recording's header first"},
	{0, "header-only", NULL, cli_flag, &printing.text.header_only,
	 "print only each recording's header"},
	{'I', "show-info", NULL, cli_flag, &printing.text.show_info,
	 "add CPU, cache and memory topology to the header"},
	{0, "show-task-events", NULL, cli_flag, &printing.text.show.task,
	 "show forks, execs, renames and exits"},
	{0, "show-mmap-events", NULL, cli_flag, &printing.text.show.mmap, "show mappings"},
	{0, "show-switch-events", NULL, cli_flag, &printing.text.show.context_switch,
	 "show context switches"},
	{0, "show-namespace-events", NULL, cli_flag, &printing.text.show.namespaces,
	 "show namespaces"},
	{0, "show-cgroup-events", NULL, cli_flag, &printing.text.show.cgroup, "show cgroups"},
	{0, "show-lost-events", NULL, cli_flag, &printing.text.show.lost,
	 "show where a full ring buffer lost records"},
	{0, "show-throttle-events", NULL, cli_flag, &printing.text.show.throttle,
	 "show where the kernel throttled an event"},
	{0, "show-round-events", NULL, cli_flag, &printing.text.show.round,
	 "show FINISHED_ROUND records"},
	{0, "show-bpf-events", NULL, cli_flag, &printing.text.show.bpf,
	 "show BPF programs and their symbols"},
	{0, "show-text-poke-events", NULL, cli_flag, &printing.text.show.text_poke,
	 "show changes to the kernel's code"},
	{0, "call-trace", NULL, choose_trace_view, &(enum trace_view){VIEW_CALLS},
	 "after pdecode: print the calls, indented"},
	{0, "call-ret-trace", NULL, choose_trace_view, &(enum trace_view){VIEW_CALLS_AND_RETURNS},
	 "after pdecode: print the calls and returns"},
	{0, "insn-trace", "[=raw|disasm]", choose_trace_view, &(enum trace_view){VIEW_INSTRUCTIONS},
	 "after pdecode: print each instruction"},
	{0, "xed", NULL, cli_flag, &disassembles, "show the field insn as disasm"},
	{0, "switch-on", "EVENT", names_replace, &reading.select.switch_on,
	 "start printing at each sample of EVENT"},
	{0, "switch-off", "EVENT", names_replace, &reading.select.switch_off,
	 "stop printing at each sample of EVENT"},
	{0, "show-on-off-events", NULL, cli_flag, &reading.select.show_on_off,
	 "show the samples that start and stop it"},
	{0, "baseline", "FILE", cli_baseline, &printing.baseline,
	 "flame, svg: colour by the change since these recordings"},
	{0, "title", "TEXT", cli_string, &printing.title, "flame, svg: the graph's title"},
	{'f', "force", NULL, cli_flag, &force, "ignored; accepted as in perf script"},
	{0},
};

static void check_usage(void)
{
	const struct text_options *text = &printing.text;
	const struct selection *select = &reading.select;
	bool selects_samples = selection_tests_samples(select);
	bool switches = names_given(&select->switch_on) || names_given(&select->switch_off);

	if (text->time.reltime && text->time.deltatime)
		cli_usage_error("--reltime and --deltatime exclude each other");
	if ((printing.baseline.count || printing.title) && !format->takes_baseline)
		cli_usage_error("--baseline and --title go with --format flame or svg");
	if ((text->header || text->header_only || switches) && !format->takes_text_options)
		cli_usage_error(
			"--header, --header-only, --switch-on and --switch-off go with --format text");
	if (selects_samples && printing.baseline.count)
		cli_usage_error(
			"to compare some samples only, put both recordings through pfilter");
	if ((names_given(&select->events) || selects_samples) && format->dumps_every_record)
		cli_usage_error("the raw dump shows every record; put pfilter before it");
}

/* Whether the option sets a member of struct text_options, or is --show-on-off-events. */
static bool is_text_flag(const struct cli_option *option)
{
	uintptr_t offset = (uintptr_t)option->target - (uintptr_t)&printing.text;

	return option->parse == cli_flag &&
	       (offset < sizeof(printing.text) || option->target == &reading.select.show_on_off);
}

static void warn_of_ignored_options(void)
{
	if (format->takes_text_options)
		return;
	if (fields_changed(&printing.text.fields) & ~format->fields)
		diag_warn("--format %s ignores -F%s%s; use --format text", format->name,
			  format->fields ? " other than +" : "",
			  format->fields ? field_name(format->fields) : "");
	for (const struct cli_option *option = options; option->help; option++) {
		if (is_text_flag(option) && *(bool *)option->target)
			diag_warn("--format %s ignores --%s; use --format text", format->name,
				  option->name);
	}
}

static void configure_session(void)
{
	if (disassembles && fields_requested(&printing.text.fields, TEXT_INSN))
		(void)fields_select(&printing.text.fields, "-insn,+disasm");
	reading.as_filter = format->dumps_every_record;
	reading.unordered = format->dumps_every_record || printing.text.header_only;
	/* With --max-stack 0 the text has no frames, as in perf. Other formats need one. */
	printing.text.empty_stacks = !reading.max_stack;
	reading.ip_only |= !reading.max_stack && !format->takes_text_options;
	if (reading.max_stack == NO_LIMIT)
		reading.max_stack = 0;
}

int main(int argc, char **argv)
{
	const struct cli_command command = {
		.name = "pdump",
		.operands = "[FILE...]",
		.summary =
			"Print recordings in time order, as perf script does or in another format.",
		.options = options,
		.more_options = cli_name_options(&reading.names),
		.reads_streams = true,
		.writes_output = true,
	};
	struct output output;

	format = output_formats[0];
	list_formats();

	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);

	check_usage();
	cli_check_baseline(&printing.baseline, arguments);
	warn_of_ignored_options();
	configure_session();
	memory_prefer_huge_pages();
	cli_open_output(&output, arguments, format->output_kind);

	struct reader *reader = cli_open_reader(arguments);
	struct session *session = session_create(reader, &reading);

	session_run(session, format->create(session, &output, &printing));
	session_destroy(session);
	reader_destroy(reader);
	output_close(&output, diag_status());
	selection_free(&reading.select);
	return cli_finish();
}
