/* pinject: adds build ids, call chains and names to a stream, so it reads the same anywhere. */
#include "cli/filter.h"
#include "cli/names.h"
#include "inject/inject.h"

static int list_build_ids(const struct inject_options *options,
			  const struct cli_arguments *arguments)
{
	struct output output;

	if (options->unwind || options->symbols || options->labels.count)
		cli_usage_error(
			"--list writes no stream, so --unwind, --symbols and --label do not apply");
	cli_open_output(&output, arguments, OUTPUT_TEXT);

	struct reader *reader = cli_open_reader(arguments);

	inject_run(options, reader, NULL, &output);
	reader_destroy(reader);
	output_close(&output, diag_status());
	return cli_finish();
}

int main(int argc, char **argv)
{
	struct inject_options inject = {0};
	bool list = false, build_ids = true;
	const struct cli_option options[] = {
		{'b', "build-ids", NULL, cli_flag, &build_ids,
		 "add the build ids of the objects that samples hit (always done)"},
		{0, "buildid-all", NULL, cli_flag, &inject.all_objects,
		 "take every object that is mapped, hit or not"},
		{0, "list", NULL, cli_flag, &list, "print the build ids, and write no stream"},
		{0, "unwind", NULL, cli_flag, &inject.unwind,
		 "replace registers and stack dumps by call chains"},
		{0, "symbols", NULL, cli_flag, &inject.symbols,
		 "embed the names, inline frames and lines of the addresses that occur"},
		{0, "label", "KEY=VALUE", labels_parse, &inject.labels,
		 "add a label, or replace its value"},
		{0, "cache", "DIR", cli_string, &inject.cache,
		 "store the objects in a build-id cache under DIR"},
		{0},
	};
	const struct cli_command command = {
		.name = "pinject",
		.operands = "[FILE...]",
		.summary = "Add build ids, call chains and names to a stream.",
		.options = options,
		.more_options = cli_name_options(&inject.names),
		.reads_streams = true,
		.writes_output = true,
	};
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct filter filter;

	if (list)
		return list_build_ids(&inject, arguments);
	filter_open(&filter, arguments, NULL);
	inject_run(&inject, filter.reader, filter.writer, &filter.output);
	labels_free(&inject.labels);
	return filter_close(&filter);
}
