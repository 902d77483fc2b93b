/* Prints streams: as perf script's text, as a raw dump, or in one of the other formats. */
#include "cli/filter.h"
#include "cli/names.h"
#include "formats/raw/raw.h"
#include "formats/sifted.h"
#include "formats/text/options.h"

#define NO_LIMIT UINT64_MAX

static struct text_options text = {.max_stack = NO_LIMIT};
static struct format_options shared;
static struct session_options reading = {.names.inlines = true};
static struct criteria chosen;
static const char *format_name = "text";
static bool force;

static const char *choose_raw(void *target, const char *argument)
{
	(void)argument;
	return cli_string(target, "raw");
}

static const char *choose_format(void *target, const char *name)
{
	if (strcmp(name, "text") != 0 && strcmp(name, "raw") != 0 && !format_find(name))
		return "the formats are text, raw, json, folded, flame, pprof and trace";
	return cli_string(target, name);
}

static const struct cli_option options[] = {
	{0, "format", "NAME", choose_format, &format_name,
	 "text (the default), raw, json, folded, flame, pprof or trace"},
	{'D', "dump-raw-trace", NULL, choose_raw, &format_name,
	 "dump every record, as --format raw"},
	{'e', "event", "EVENTS", cli_string, &text.event, "print only these events"},
	{0, "pid", "PIDS", ranges_parse_numbers, &chosen.pids, "print only these processes"},
	{0, "tid", "TIDS", ranges_parse_numbers, &chosen.tids, "print only these threads"},
	{'c', "comms", "NAMES", names_parse, &chosen.comms, "print only threads of these names"},
	{'C', "cpu", "CPUS", ranges_parse_numbers, &chosen.cpus, "print only these CPUs"},
	{0, "time", "START,STOP", ranges_parse_times, &chosen.times,
	 "print only this span of time, in seconds"},
	{'F', "fields", "LIST", fields_select, &text.fields,
	 "fields as in perf script: [TYPE:]NAME,... or +NAME,-NAME"},
	{'G', "hide-call-graph", NULL, cli_flag, &text.hide_call_graph,
	 "print the sampled address, not the stack"},
	{0, "max-stack", "N", cli_number, &text.max_stack, "print at most N frames of a stack"},
	{0, "inline", NULL, cli_flag, &reading.names.inlines,
	 "show inlined functions (the default)"},
	{0, "no-inline", NULL, cli_clear, &reading.names.inlines, "leave out inlined functions"},
	{0, "demangle", NULL, cli_clear, &reading.names.no_demangle,
	 "demangle C++ and Rust names (the default)"},
	{0, "full-source-path", NULL, cli_flag, &text.full_source_path, "give srcline whole paths"},
	{0, "ns", NULL, cli_flag, &text.time.nanoseconds, "print times in nanoseconds"},
	{0, "reltime", NULL, cli_flag, &text.time.since_start, "print times since the first line"},
	{0, "deltatime", NULL, cli_flag, &text.time.since_previous,
	 "print times since the previous line"},
	{0, "header", NULL, cli_flag, &text.header, "describe each recording first"},
	{0, "header-only", NULL, cli_flag, &text.header_only, "only describe each recording"},
	{'I', "show-info", NULL, cli_flag, &text.full_header,
	 "add CPU, cache and memory topology to the header"},
	{0, "show-task-events", NULL, cli_flag, &text.show.task,
	 "show forks, execs, renames and exits"},
	{0, "show-mmap-events", NULL, cli_flag, &text.show.mmap, "show mappings"},
	{0, "show-switch-events", NULL, cli_flag, &text.show.context_switch,
	 "show context switches"},
	{0, "show-namespace-events", NULL, cli_flag, &text.show.namespaces, "show namespaces"},
	{0, "show-cgroup-events", NULL, cli_flag, &text.show.cgroup, "show cgroups"},
	{0, "show-lost-events", NULL, cli_flag, &text.show.lost,
	 "show where a full ring lost records"},
	{0, "show-throttle-events", NULL, cli_flag, &text.show.throttle,
	 "show where the kernel throttled an event"},
	{0, "show-round-events", NULL, cli_flag, &text.show.round, "show round marks"},
	{0, "show-bpf-events", NULL, cli_flag, &text.show.bpf,
	 "show BPF programs and their symbols"},
	{0, "show-text-poke-events", NULL, cli_flag, &text.show.text_poke,
	 "show changes to the kernel's code"},
	{0, "switch-on", "EVENT", cli_string, &text.switch_on,
	 "start printing at each sample of EVENT"},
	{0, "switch-off", "EVENT", cli_string, &text.switch_off,
	 "stop printing at each sample of EVENT"},
	{0, "show-on-off-events", NULL, cli_flag, &text.show.on_off,
	 "show the samples that start and stop it"},
	{0, "baseline", "FILE", cli_string, &shared.baseline,
	 "flame: colour by the change since this recording"},
	{0, "title", "TEXT", cli_string, &shared.title, "flame: the page's title"},
	{'f', "force", NULL, cli_flag, &force, "ignored; accepted as in perf script"},
	{0},
};

static bool format_is(const char *name)
{
	return !strcmp(format_name, name);
}

static bool chooses_samples(void)
{
	return chosen.pids.count || chosen.tids.count || chosen.cpus.count || chosen.times.count ||
	       names_given(&chosen.comms);
}

static void check_usage(void)
{
	if (text.time.since_start && text.time.since_previous)
		cli_usage_error("--reltime and --deltatime exclude each other");
	if ((shared.baseline || shared.title) && !format_is("flame"))
		cli_usage_error("--baseline and --title go with --format flame");
	if ((text.header || text.header_only || text.switch_on || text.switch_off) &&
	    !format_is("text"))
		cli_usage_error(
			"--header, --header-only, --switch-on and --switch-off go with --format text");
	if (chooses_samples() && shared.baseline)
		cli_usage_error(
			"to compare some samples only, put both recordings through pfilter");
	if ((text.event || chooses_samples()) && format_is("raw"))
		cli_usage_error("the raw dump shows every record; put pfilter before it");
}

static void settle_options(const struct format_entry *entry)
{
	reading.as_filter = format_is("raw");
	reading.unordered = format_is("raw") || text.header_only;
	reading.names.lines = fields_requested(&text.fields, TEXT_SOURCE_FIELDS);
	text.inlines = reading.names.inlines;
	shared.hide_call_graph = text.hide_call_graph || !text.max_stack;
	shared.max_stack = text.max_stack == NO_LIMIT ? 0 : text.max_stack;
	shared.event = text.event;
	shared.session = &reading;
	if (entry)
		format_tune_session(entry, &shared, &reading);
}

static struct format *create_format(const struct format_entry *entry, struct session *session,
				    struct output *output)
{
	struct format *format = entry              ? entry->create(session, output, &shared)
				: format_is("raw") ? raw_format_create(session, output)
						   : text_format_create(session, output, &text);

	return chooses_samples() ? sifted_format_create(session, &chosen, format) : format;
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
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	const struct format_entry *entry = format_find(format_name);
	struct output output;

	check_usage();
	settle_options(entry);
	memory_prefer_huge_pages();
	cli_open_output(&output, arguments, entry ? entry->output_kind : OUTPUT_TEXT);

	struct reader *reader = cli_open_reader(arguments);
	struct session *session = session_create(reader, &reading);

	format_run(create_format(entry, session, &output), session, &output);
	session_destroy(session);
	reader_destroy(reader);
	output_close(&output);
	criteria_free(&chosen);
	return cli_finish();
}
