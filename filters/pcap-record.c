/* pcap-record: records perf events from the kernel as a pipe-mode stream. */
#include "base/output.h"
#include "cli/names.h"
#include "record/planner.h"
#include "record/recorder.h"
#include "record/workload.h"

static struct settings settings = {.buffer_size = DEFAULT_BUFFER_SIZE};
static bool dry_run, listing;
static const char *list_pattern;

static const char *ask_for_list(void *target, const char *argument)
{
	(void)target;
	listing = true;
	list_pattern = argument;
	return NULL;
}

static const char *parse_period(void *target, const char *argument)
{
	const char *problem = cli_number(target, argument);

	return problem || *(uint64_t *)target ? problem : "the period must be at least 1";
}

static const char *parse_duration(void *target, const char *argument)
{
	const char *problem = cli_duration(target, argument);

	return problem || *(uint64_t *)target ? problem : "the duration must be more than 0";
}

static const char *want_inheritance(void *target, const char *argument)
{
	settings.inherit_chosen = true;
	return cli_clear(target, argument);
}

static const char *ignore_option(void *target, const char *argument)
{
	(void)target, (void)argument;
	return NULL;
}

static const char *refer_to_stage(void *stage, const char *argument)
{
	(void)argument;
	cli_usage_error("the recorder writes one plain stream; pipe it into %s",
			(const char *)stage);
}

#define SAMPLING (&settings.sampling)
#define FLAG(field) NULL, cli_flag, &settings.sampling.field

/* clang-format off */
static const struct cli_option options[] = {
	{'e', "event", "EVENT", settings_parse_events, &settings,
	 "record EVENT (default: cycles, or else cpu-clock)"},
	{0, "filter", "FILTER", settings_parse_filter, &settings,
	 "keep only matching events of the last -e"},
	{0, "list", "[PATTERN]", ask_for_list, NULL, "show the events that this machine offers"},
	{'F', "freq", "HZ", sampling_parse_frequency, SAMPLING,
	 "take HZ samples a second, or 'max' (default: 4000)"},
	{'c', "count", "PERIOD", parse_period, &settings.sampling.period,
	 "take one sample in PERIOD events"},
	{0, "all-user", FLAG(all_user), "record only in user mode"},
	{0, "all-kernel", FLAG(all_kernel), "record only in kernel mode"},
	{0, "off-cpu", NULL, cli_flag, &settings.off_cpu, "also record blocked time, by stack"},
	{0, "wall", NULL, cli_flag, &settings.wall, "record all time: running, runnable and blocked"},
	{0, "stat", FLAG(counting), "count the events, and take no samples"},
	{'I', "interval-print", "MS", settings_parse_interval, &settings,
	 "with --stat, write counts every MS milliseconds"},

	{'p', "pid", "PID,...", settings_parse_tasks, &settings.pids, "attach to these processes"},
	{0, "descendants", NULL, cli_flag, &settings.descendants,
	 "with -p, attach to their running children too"},
	{'t', "tid", "TID,...", settings_parse_tasks, &settings.tids, "attach to these threads"},
	{'u', "uid", "USER", settings_parse_user, &settings, "attach to this user's processes"},
	{'a', "all-cpus", NULL, cli_flag, &settings.all_cpus, "record the whole machine"},
	{'C', "cpu", "LIST", settings_parse_cpus, &settings.cpus,
	 "record these CPUs, such as 0,2-3"},
	{'G', "cgroup", "NAME,...", settings_parse_cgroups, &settings,
	 "record the tasks in these cgroups"},
	{'i', "no-inherit", FLAG(no_inherit), "leave out new threads and children"},
	{0, "inherit", NULL, want_inheritance, &settings.sampling.no_inherit,
	 "follow new threads and children, even with -t"},
	{0, "duration", "TIME", parse_duration, &settings.duration, "stop after TIME, such as 30s"},
	{0, "keep-running", NULL, cli_flag, &settings.keep_running,
	 "leave COMMAND running if the reader goes away"},
	{'D', "delay", "MS", settings_parse_delay, &settings,
	 "start after MS; -1: start disabled; or FROM-TO,..."},

	{'g', NULL, NULL, sampling_parse_call_graph, SAMPLING,
	 "record call chains by frame pointers"},
	{0, "call-graph", "MODE", settings_parse_call_graph, &settings,
	 "call chains by fp[,DEPTH], dwarf[,SIZE|max] or lbr"},
	{0, "user-callchains", FLAG(user_callchains), "keep only the user part of call chains"},
	{0, "kernel-callchains", FLAG(kernel_callchains), "keep only the kernel part of call chains"},
	{'d', "data", FLAG(data_addresses), "record data addresses"},
	{'W', "weight", FLAG(weights), "record each sample's weight"},
	{'b', "branch-any", NULL, sampling_parse_branch_filter, SAMPLING,
	 "record the last taken branches"},
	{'j', "branch-filter", "KIND,...", sampling_parse_branch_filter, SAMPLING,
	 "record the last branches of these kinds"},
	{0, "sample-cpu", FLAG(sample_cpu), "record each sample's CPU"},
	{0, "sample-identifier", FLAG(sample_identifier), "put the event's id first in each sample"},
	{'T', "timestamp", NULL, ignore_option, NULL, "record each sample's time (always on)"},
	{'P', "period", FLAG(sample_period), "record each sample's period"},
	{'R', "raw-samples", FLAG(raw_samples), "record every event's raw data"},
	{0, "phys-data", FLAG(physical_addresses), "record physical data addresses"},
	{0, "data-page-size", FLAG(data_page_size), "record the page size of the data"},
	{0, "code-page-size", FLAG(code_page_size), "record the page size of the code"},
	{'k', "clockid", "CLOCK", sampling_parse_clock, SAMPLING,
	 "take times from CLOCK, such as monotonic"},
	{0, "label", "KEY=VALUE", labels_parse, &settings.labels,
	 "attach a label, such as service=api"},
	{0, "switch-events", FLAG(switch_events), "record context switches"},
	{0, "namespaces", FLAG(namespaces), "record each task's namespaces"},
	{0, "all-cgroups", FLAG(cgroups), "record each sample's cgroup"},
	{0, "no-bpf-event", NULL, cli_flag, &settings.no_bpf_events, "do not describe BPF programs"},
	CLI_GUEST_OPTIONS(settings.guests),
	{0, "buildid-mmap", NULL, ignore_option, NULL, "record build ids in mappings (always on)"},
	{'B', "no-buildid", NULL, ignore_option, NULL, "no effect: there is no build-id pass"},
	{'N', "no-buildid-cache", NULL, ignore_option, NULL, "no effect: no cache is filled"},

	{'m', "mmap-pages", "PAGES[,AUX_PAGES]", settings_parse_ring_size, &settings,
	 "size of each CPU's ring, in pages or as 8M"},
	{'S', "snapshot", "[=OPTIONS]", settings_parse_snapshot, &settings,
	 "keep the newest hardware trace; write on SIGUSR2"},
	{0, "per-thread", FLAG(per_thread), "a ring for each thread; implies --no-inherit"},
	{0, "buffer", "SIZE", cli_size, &settings.buffer_size,
	 "hold SIZE while the reader stalls (default: 64M)"},
	{0, "flush-interval", "TIME", parse_duration, &settings.flush_interval,
	 "empty the rings at least this often (default: 50ms)"},
	{0, "overwrite", FLAG(overwrite), "keep the newest events; write on SIGUSR2 and at exit"},
	{0, "control", "fifo:CTL[,ACK]", cli_string, &settings.control,
	 "take enable, disable, snapshot, ping and stop"},
	{0, "dry-run", NULL, cli_flag, &dry_run, "check the options and event names, and record nothing"},
	{'z', "compression-level", "[LEVEL]", refer_to_stage, "pz, which compresses",
	 "refused: pipe the stream into pz"},
	{0, "switch-output", "[WHEN]", refer_to_stage, "psplit, which rotates by time, size or signal",
	 "refused: pipe the stream into psplit"},
	{0},
};
/* clang-format on */

static const struct cli_command command = {
	.name = "pcap-record",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.summary = "Record perf events from a command, running tasks or CPUs, as a stream.",
	.options = options,
	.writes_output = true,
	.runs_command = true,
};

static struct outcome list_events(const char *path)
{
	struct output output;

	if (output_open(&output, path, OUTPUT_TEXT)) {
		(void)evsel_list_available(list_pattern, settings_probe_targets(&settings),
					   &output.buffer);
		output_close(&output, diag_status());
	}
	return (struct outcome){.status = diag_status() ? STATUS_RECORDER_FAILED : 0};
}

static struct outcome record(const struct cli_arguments *arguments, char **argv)
{
	settings.output = arguments->output;
	settings.command_line = argv;

	const char *problem = settings_complete(&settings);

	if (problem)
		cli_usage_error("%s", problem);
	if (dry_run)
		return (struct outcome){
			.status = planner_check_events(&settings) ? 0 : STATUS_RECORDER_FAILED};
	return recorder_run(&settings);
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);

	settings.command = arguments->operands.count ? arguments->operands.items : NULL;

	struct outcome outcome = listing ? list_events(arguments->output) : record(arguments, argv);

	settings_free(&settings);
	(void)cli_finish();
	if (outcome.signal)
		signals_die(outcome.signal);
	return outcome.status;
}
