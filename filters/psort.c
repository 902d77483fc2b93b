#include "base/temp.h"
#include "cli/filter.h"
#include "merge/sort.h"

static struct sort_options sort = {.order.memory = 256 * MIB};
static const char *temp_path;

static const struct cli_option options[] = {
	{'S', "buffer-size", "SIZE", cli_size, &sort.order.memory,
	 "hold at most SIZE in memory (default 256M)"},
	{'T', "temporary-directory", "DIR", cli_string, &temp_path,
	 "put what does not fit under DIR (default TMPDIR or /tmp)"},
	{0, "full", NULL, cli_flag, &sort.order.ignore_rounds,
	 "ignore FINISHED_ROUND and wait for the end, for a total order"},
	{0, "merge", NULL, cli_flag, &sort.merge_all,
	 "also merge streams that are concatenated within an input"},
	{0},
};

static const struct cli_command command = {
	.name = "psort",
	.operands = "[FILE...]",
	.summary = "Put a perf stream in time order, or merge several from one boot.",
	.options = options,
	.reads_streams = true,
	.writes_output = true,
};

int main(int argc, char **argv)
{
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct output output;

	if (sort.order.memory == 0)
		cli_usage_error("-S needs a size above 0");
	temp_set_directory(temp_path);
	cli_open_output(&output, arguments, OUTPUT_STREAM);

	struct writer *writer = writer_create(&output, NULL);

	writer_defer_close(writer);
	sort_inputs(arguments->operands.items, arguments->operands.count, &sort, writer, &output);
	writer_finish(writer, diag_status());
	writer_destroy(writer);
	output_close(&output, diag_status());
	return cli_finish();
}
