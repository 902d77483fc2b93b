#include "cli/filter.h"
#include "formats/summary.h"

static bool as_json;
static double most_lost = 100;

static const struct cli_option options[] = {
	{0, "json", NULL, cli_flag, &as_json,
	 "describe each stream in one line of JSON; -v does so in text"},
	{0, "max-lost", "PERCENT", cli_real, &most_lost,
	 "exit 4 if a stream lost more than PERCENT of its samples"},
	{0},
};

static const struct cli_command command = {
	.name = "pcheck",
	.operands = "[FILE...]",
	.summary = "Verify perf streams and recordings. Silent when they are whole.",
	.options = options,
	.reads_streams = true,
	.writes_output = true,
};

static void check_stream(struct reader *reader, struct output *output)
{
	const struct stream_header *header = reader_header(reader);
	struct record_counts counts = {0};
	struct record record;

	while (reader_next(reader, &record))
		record_counts_add(&counts, header, &record);

	const struct summary summary = {header, &counts, reader_stream_is_whole(reader)};

	if (as_json)
		summary_put_json(&output->buffer, &summary);
	else if (diag_verbosity() >= VERBOSITY_VERBOSE)
		summary_put_text(&output->buffer, &summary);
	output_flush(output);
	if (record_counts_lost_percent(&counts) > most_lost)
		diag_over_limit("%s: %llu samples were lost (%.2f%%), over the limit of %g%%; "
				"record with larger buffers (-m, --buffer) or a lower rate",
				header->input, (unsigned long long)loss_total(&counts.loss),
				record_counts_lost_percent(&counts), most_lost);
	record_counts_free(&counts);
}

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct reader *reader = cli_open_reader(arguments);
	struct output output;

	cli_open_output(&output, arguments, OUTPUT_TEXT);
	while (!output.failed && reader_next_stream(reader))
		check_stream(reader, &output);
	reader_destroy(reader);
	output_close(&output, diag_status());
	return cli_finish();
}
