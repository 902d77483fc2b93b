#include "cli/filter.h"
#include "formats/perf_data.h"

static const struct cli_command command = {
	.name = "pconv",
	.operands = "[FILE]",
	.summary = "Write a perf stream as a seekable perf.data file.",
	.reads_streams = true,
	.writes_output = true,
};

static void convert(struct reader *reader, struct output *output)
{
	struct perf_data *file = perf_data_create(output, reader_header(reader));
	struct record record;

	if (!file)
		return;
	while (reader_next(reader, &record) && perf_data_put(file, &record))
		continue;

	const char *second =
		diag_status() != STATUS_FAILED ? reader_find_next_stream(reader) : NULL;

	if (second)
		diag_fail("%s: a perf.data file holds one stream, and this is a second; "
			  "merge them first with psort --merge",
			  second);
	perf_data_finish(file, diag_status() == STATUS_OK);
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct reader *reader = cli_open_reader(arguments);
	struct output output;

	cli_open_output(&output, arguments, OUTPUT_STREAM);
	if (reader_next_stream(reader))
		convert(reader, &output);
	reader_destroy(reader);
	output_close(&output, diag_status());
	return cli_finish();
}
