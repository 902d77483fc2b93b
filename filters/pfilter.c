/* pfilter: keeps the samples that match, and every other record. */
#include "cli/filter.h"
#include "cli/names.h"
#include "select/sample_filter.h"

static void run(struct filter *filter, const struct criteria *criteria,
		struct session_options *options)
{
	sieve_configure(criteria, options);

	struct session *session = session_create(filter->reader, options);
	struct sieve *sieve = sieve_create(criteria, session);
	const struct step *step;

	while (session_next_stream(session)) {
		writer_begin(filter->writer, session->header);
		while (filter_can_write(filter) && (step = session_next(session))) {
			const struct record *kept = sieve_pass(sieve, step);

			if (kept)
				writer_put(filter->writer, kept);
		}

		bool answered = sieve_end_stream(sieve);

		writer_end(filter->writer, answered && session_stream_is_whole(session));
	}
	sieve_destroy(sieve);
	session_destroy(session);
}

int main(int argc, char **argv)
{
	static struct criteria criteria;
	struct session_options session = {.names.inlines = true};
	const struct cli_option options[] = {
		{'p', "pid", "PIDS", ranges_parse_numbers, &criteria.pids, "keep these processes"},
		{'t', "tid", "TIDS", ranges_parse_numbers, &criteria.tids, "keep these threads"},
		{'c', "comm", "NAMES", names_parse, &criteria.comms, "keep threads of these names"},
		{0, "comms", "NAMES", names_parse, &criteria.comms, "the same as --comm"},
		{'C', "cpu", "CPUS", ranges_parse_numbers, &criteria.cpus,
		 "keep these CPUs, such as 0,4-7"},
		{'e', "event", "EVENTS", names_parse, &criteria.events, "keep these events"},
		{0, "time", "START,STOP", ranges_parse_times, &criteria.times,
		 "keep this span of the recording's time, in seconds"},
		{'d', "dso", "OBJECTS", names_parse, &criteria.dsos,
		 "keep stacks with a frame in one of these objects"},
		{0, "dsos", "OBJECTS", names_parse, &criteria.dsos, "the same as --dso"},
		{'S', "symbol", "NAMES", names_parse, &criteria.symbols,
		 "keep stacks with a frame in one of these functions"},
		{0, "symbols", "NAMES", names_parse, &criteria.symbols, "the same as --symbol"},
		{0, "no-inline", NULL, cli_clear, &session.names.inlines,
		 "do not match --symbol against inlined functions"},
		{0, "invert", NULL, cli_flag, &criteria.invert,
		 "keep the samples that would be dropped"},
		{0},
	};
	const struct cli_command command = {
		.name = "pfilter",
		.operands = "[FILE...]",
		.summary = "Keep the samples that match every option given. Lists are parted by "
			   "commas,\nand names may hold * and ?.",
		.options = options,
		.more_options = cli_name_options(&session.names),
		.reads_streams = true,
		.writes_output = true,
	};
	struct filter filter;

	filter_open(&filter, cli_parse(&command, argc, argv), NULL);
	run(&filter, &criteria, &session);
	criteria_free(&criteria);
	return filter_close(&filter);
}
