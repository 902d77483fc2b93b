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
	perf_data_finish(file, reader_stream_is_whole(reader));
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct reader *reader = cli_open_reader(arguments);
	struct output output;

	cli_open_output(&output, arguments, OUTPUT_STREAM);
	if (reader_next_stream(reader))
		convert(reader, &output);
	if (diag_status() != STATUS_FAILED && reader_next_stream(reader))
		diag_fail("%s: a perf.data file holds one stream, and this is a second; "
			  "merge them first with psort --merge",
			  reader_header(reader)->input);
	reader_destroy(reader);
	output_close(&output);
	return cli_finish();
}
