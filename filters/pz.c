/* pz: compresses a stream, or expands one. */

#include "base/io.h"
#include "cli/filter.h"
#include "stream/write/pack.h"

/*
 * A flush lowers the compression ratio and makes the output depend on timing. Input that brings
 * BURST_SIZE within the delay fills batches soon enough, so only slower input is flushed.
 */
#define FLUSH_DELAY_MS 100
#define BURST_SIZE MIB

struct pace {
	struct writer *writer;
	uint64_t bytes;    /* since the deadline was set */
	uint64_t deadline; /* or 0 */
};

static int flush_when_slow(void *context)
{
	struct pace *pace = context;
	uint64_t now = monotonic_ns() / NS_PER_MS;

	if (!pace->deadline || pace->bytes >= BURST_SIZE) {
		pace->deadline = now + FLUSH_DELAY_MS;
		pace->bytes = 0;
	}
	if (now < pace->deadline)
		return (int)(pace->deadline - now);
	pace->deadline = 0;
	return writer_flush_on_idle(pace->writer);
}

static const char *parse_level(void *target, const char *argument)
{
	uint64_t level;

	if (cli_number(&level, argument) || level < 1 || level > PACK_LEVEL_MAX)
		return "the level goes from 1 to 19";
	*(int *)target = (int)level;
	return NULL;
}

int main(int argc, char **argv)
{
	struct pack_options pack = {.level = 1};
	bool expand = false, dense = false;
	const struct cli_option options[] = {
		{CLI_DIGITS, NULL, "LEVEL", parse_level, &pack.level,
		 "from -1, the fastest and the default, to -19, the smallest"},
		{'d', "decompress", NULL, cli_flag, &expand, "expand instead"},
		{0, "dense", NULL, cli_flag, &dense,
		 "use a much smaller encoding that only perfpipe reads"},
		{'T', "threads", "N", cli_threads, &pack.threads,
		 "compress on N threads; 0 is one per CPU (default 1)"},
		{0},
	};
	const struct cli_command command = {
		.name = "pz",
		.operands = "[FILE...]",
		.summary =
			"Compress a perf stream so that stock perf still reads it, or expand one.",
		.options = options,
		.reads_streams = true,
		.writes_output = true,
	};
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct packer *packer = NULL;
	struct filter filter;
	struct record record;

	if (!expand)
		packer = dense ? dense_packer_create(&pack) : zstd_packer_create(&pack);
	filter_open(&filter, arguments, packer);

	struct pace pace = {.writer = filter.writer};

	if (!expand)
		reader_on_idle(filter.reader, flush_when_slow, &pace);
	if (expand || !dense)
		reader_allow_runs(filter.reader);
	while (reader_next_stream(filter.reader)) {
		writer_begin(filter.writer, reader_header(filter.reader));
		while (filter_can_write(&filter) && reader_next(filter.reader, &record)) {
			writer_put(filter.writer, &record);
			pace.bytes += record.size + record.payload.size;
		}
		writer_end(filter.writer, reader_stream_is_whole(filter.reader));
	}
	return filter_close(&filter);
}
