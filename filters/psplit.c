/* psplit: cuts a stream into self-contained files, and keeps only so many of them. */
#include "cli/filter.h"
#include "split/pattern.h"
#include "split/split.h"

#define HIGHEST_LEVEL 19
#define LEAST_IMPLIED_SIZE (64 * KIB)

static const char *parse_pattern(void *target, const char *argument)
{
	*(const char **)target = argument;
	return pattern_problem(argument);
}

static const char *not_zero(const char *problem, const void *target)
{
	return problem || *(const uint64_t *)target ? problem : "expected more than zero";
}

static const char *parse_time(void *target, const char *argument)
{
	return not_zero(cli_duration(target, argument), target);
}

static const char *parse_size(void *target, const char *argument)
{
	return not_zero(cli_size(target, argument), target);
}

static const char *parse_count(void *target, const char *argument)
{
	return not_zero(cli_number(target, argument), target);
}

static const char *parse_level(void *target, const char *argument)
{
	return parse_count(target, argument) || *(uint64_t *)target > HIGHEST_LEVEL
		       ? "expected a level from 1 to 19"
		       : NULL;
}

int main(int argc, char **argv)
{
	struct split_options split = {0};
	bool compress = false;
	const struct cli_option options[] = {
		{'o', "output", "PATTERN", parse_pattern, &split.pattern,
		 "name the pieces by this strftime pattern"},
		{0, "time", "DURATION", parse_time, &split.time,
		 "cut after this long, such as 30s or 5m"},
		{0, "size", "SIZE", parse_size, &split.size, "cut at this size, such as 100M"},
		{'z', "compress", NULL, cli_flag, &compress, "compress the pieces, as pz does"},
		{0, "compression-level", "LEVEL", parse_level, &split.level,
		 "compress at this level, from 1 to 19"},
		{0, "keep", "COUNT", parse_count, &split.keep.count,
		 "remove all but the newest COUNT pieces"},
		{0, "keep-size", "SIZE", parse_size, &split.keep.size,
		 "remove the oldest pieces beyond this total size"},
		{0, "keep-age", "DURATION", parse_time, &split.keep.age,
		 "remove pieces older than this, such as 7d"},
		{0, "exec", "COMMAND", cli_string, &split.command,
		 "run this shell command on each finished piece, which is {} or $1"},
		{0, "retry", NULL, cli_flag, &split.retry,
		 "try a failed --exec again, also in later runs"},
		{0, "recover", NULL, cli_flag, &split.recover,
		 "make whole pieces of what a killed pipeline had recorded"},
		{0, "snapshots", "LINK", cli_string, &split.snapshot_link,
		 "cut after each snapshot of pcap-record, and point LINK at the piece"},
		{0},
	};
	const struct cli_command command = {
		.name = "psplit",
		.operands = "-o PATTERN [FILE...]",
		.summary =
			"Cut a stream into self-contained pieces: by time, by size, or on SIGUSR2.",
		.options = options,
		.reads_streams = true,
	};
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);

	if (!split.pattern)
		cli_usage_error("give the names of the pieces, as in -o %%Y%%m%%d-%%H%%M%%S.pipe");
	if (split.retry && !split.command)
		cli_usage_error("--retry needs --exec COMMAND to try again");
	if (compress && !split.level)
		split.level = 1;
	/* The newest piece always stays, so it and the open one must fit together. */
	if (split.keep.size && (!split.size || split.size > split.keep.size))
		split.size = max_u64(split.keep.size / 2, LEAST_IMPLIED_SIZE);

	struct reader *reader = cli_open_reader(arguments);

	split_run(&split, reader);
	reader_destroy(reader);
	return cli_finish();
}
