/*
 * What every stream-to-stream command needs: a reader over the operands, and a writer on the output
 * that is flushed whenever the input pauses.
 *
 *	struct filter filter;
 *
 *	filter_open(&filter, cli_parse(&command, argc, argv), NULL);
 *	while (reader_next_stream(filter.reader)) {
 *		writer_begin(filter.writer, reader_header(filter.reader));
 *		while (filter_can_write(&filter) && reader_next(filter.reader, &record))
 *			writer_put(filter.writer, &record);
 *		writer_end(filter.writer, reader_stream_is_whole(filter.reader));
 *	}
 *	return filter_close(&filter);
 */
#pragma once

#include "cli/options.h"
#include "stream/read/reader.h"
#include "stream/write/writer.h"

struct filter {
	struct reader *reader;
	struct writer *writer;
	struct output output;
};

/* Exits if the output cannot be opened. Takes over `packer`, which may be NULL. */
void filter_open(struct filter *filter, const struct cli_arguments *arguments,
		 struct packer *packer);
/* Returns the exit status. */
int filter_close(struct filter *filter);

/* Once the output has failed, this also stops the reader. */
static inline bool filter_can_write(struct filter *filter)
{
	if (unlikely(filter->output.failed))
		reader_stop(filter->reader);
	return !filter->output.failed;
}

/* For commands whose output is not a stream. The second exits on failure. */
struct reader *cli_open_reader(const struct cli_arguments *arguments);
void cli_open_output(struct output *output, const struct cli_arguments *arguments,
		     enum output_kind kind);
