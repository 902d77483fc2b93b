/* pdecode: turns hardware trace into ordinary samples, which every other command reads. */
#include "cli/filter.h"
#include "cli/names.h"
#include "decode/decode.h"

int main(int argc, char **argv)
{
	struct decode_options decode = {0};
	const struct cli_option options[] = {
		{0, "itrace", "LETTERS", itrace_parse, &decode.itrace,
		 "what to make, as in perf (default: a profile with call chains)"},
		{0},
	};
	const struct cli_command command = {
		.name = "pdecode",
		.operands = "[FILE...]",
		.summary = "Turn hardware trace into ordinary samples.",
		.options = options,
		.more_options = cli_name_options(&decode.names),
		.reads_streams = true,
		.writes_output = true,
	};
	struct filter filter;

	filter_open(&filter, cli_parse(&command, argc, argv), NULL);
	decode_run(&decode, filter.reader, filter.writer, &filter.output);
	return filter_close(&filter);
}
