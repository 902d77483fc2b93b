#include "cli/filter.h"

struct reader *cli_open_reader(const struct cli_arguments *arguments)
{
	return reader_create(arguments->operands.items, arguments->operands.count);
}

void cli_open_output(struct output *output, const struct cli_arguments *arguments,
		     enum output_kind kind)
{
	if (!output_open(output, arguments->output, kind))
		exit(cli_finish());
}

void filter_open(struct filter *filter, const struct cli_arguments *arguments,
		 struct packer *packer)
{
	cli_open_output(&filter->output, arguments, OUTPUT_STREAM);
	filter->writer = writer_create(&filter->output, packer);
	writer_defer_close(filter->writer);
	filter->reader = cli_open_reader(arguments);
	reader_on_idle(filter->reader, writer_flush_on_idle, filter->writer);
}

int filter_close(struct filter *filter)
{
	reader_destroy(filter->reader);
	writer_finish(filter->writer, diag_status());
	writer_destroy(filter->writer);
	output_close(&filter->output, diag_status());
	return cli_finish();
}
