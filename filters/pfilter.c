/* pfilter: keeps the samples that match, and every other record. */
#include "cli/filter.h"
#include "cli/names.h"
#include "session/copy.h"

int main(int argc, char **argv)
{
	struct session_options reading = {.inlines = true, .as_filter = true};
	struct selection *select = &reading.select;
	const struct cli_option options[] = {
		{'p', "pid", "PIDS", ranges_parse_numbers, &select->pids, "keep these processes"},
		{'t', "tid", "TIDS", ranges_parse_numbers, &select->tids, "keep these threads"},
		{'c', "comm", "NAMES", names_parse, &select->comms, "keep threads of these names"},
		{0, "comms", "NAMES", names_parse, &select->comms, "the same as --comm"},
		{'C', "cpu", "CPUS", ranges_parse_numbers, &select->cpus,
		 "keep these CPUs, such as 0,4-7"},
		{'e', "event", "EVENTS", names_parse, &select->events, "keep these events"},
		{0, "time", "START,STOP", ranges_parse_times, &select->times,
		 "keep this span of the recording's time, in seconds"},
		TIME_RANGE_OPTIONS(&select->when),
		{0, "label", "KEY=VALUE", labels_parse, &select->labels,
		 "keep the streams that have this label"},
		{'d', "dso", "OBJECTS", names_parse, &select->dsos,
		 "keep stacks with a frame in one of these objects"},
		{0, "dsos", "OBJECTS", names_parse, &select->dsos, "the same as --dso"},
		{'S', "symbol", "NAMES", names_parse, &select->symbols,
		 "keep stacks with a frame in one of these functions"},
		{0, "symbols", "NAMES", names_parse, &select->symbols, "the same as --symbol"},
		{0, "no-inline", NULL, cli_clear, &reading.inlines,
		 "do not match --symbol against inlined functions"},
		{0, "invert", NULL, cli_flag, &select->invert,
		 "keep the samples that would be dropped"},
		{0},
	};
	const struct cli_command command = {
		.name = "pfilter",
		.operands = "[FILE...]",
		.summary = "Keep the samples that match every option given. Lists are "
			   "comma-separated,\nand names may contain * and ?.",
		.options = options,
		.more_options = cli_name_options(&reading.names),
		.reads_streams = true,
		.writes_output = true,
	};
	struct filter filter;

	filter_open(&filter, cli_parse(&command, argc, argv), NULL);
	reading.unordered = !selection_needs_order(select);

	struct session *session = session_create(filter.reader, &reading);

	session_copy(session, filter.writer, &filter.output);
	session_destroy(session);
	selection_free(select);
	return filter_close(&filter);
}
