/* pquery: selects and adds up the samples in a store, and writes them as a stream. */
#include "cli/filter.h"
#include "cli/store.h"
#include "formats/sources.h"
#include "store/replay.h"

static const char *parse_every(void *target, const char *argument)
{
	const uint64_t *every = target;

	return cli_duration(target, argument)
		       ?: *every < NS_PER_MS || *every > 1000 * NS_PER_DAY
			  ? "it must be from 1ms to 1000d"
			  : NULL;
}

static const char *parse_by(void *target, const char *keys)
{
	struct query *query = target;

	do {
		struct span key = span_of(keys, strcspn(keys, ","));

		if (span_equal(key, span_of_string("host")))
			query->by_host = true;
		else if (span_equal(key, span_of_string("labels")))
			query->by_labels = true;
		else if (span_equal(key, span_of_string("thread")))
			query->by_thread = query->by_host =
				true; /* a tid means nothing elsewhere */
		else
			return "choose from host, labels and thread";
		keys += key.size;
	} while (scan_char(&keys, ','));
	return NULL;
}

static void write_samples(struct store *store, const struct query *query, struct answer *answer,
			  struct output *output)
{
	struct writer *writer = writer_create(output, NULL);

	if (store && query_samples(store, query, answer) && !answer_write(answer, query, writer))
		diag_warn("no stored sample matches; pquery --list shows what there is");
	writer_finish(writer, diag_status());
	writer_destroy(writer);
}

int main(int argc, char **argv)
{
	struct store_options server = {.connection.timeout = 600 * NS_PER_SECOND};
	struct query query = {0};
	struct selection *select = &query.select;
	bool list = false;
	const struct cli_option options[] = {
		STORE_OPTIONS(&server),
		TIME_RANGE_OPTIONS(&select->when),
		{0, "host", "NAMES", names_parse, &query.hosts, "take these hosts"},
		{0, "label", "KEY=VALUE", labels_parse, &query.labels,
		 "take streams with this label"},
		{'e', "event", "EVENTS", names_parse, &select->events, "take these events"},
		{'c', "comm", "NAMES", names_parse, &select->comms, "take threads of these names"},
		{'S', "symbol", "NAMES", names_parse, &select->symbols,
		 "take stacks with a frame in one of these functions"},
		{0, "every", "DURATION", parse_every, &query.every,
		 "keep time buckets of this length apart"},
		{0, "by", "KEYS", parse_by, &query, "keep these apart: host, labels, thread"},
		{0, "list", NULL, cli_flag, &list,
		 "print the hosts, times, events and labels, and write no stream"},
		{0},
	};
	const struct cli_command command = {
		.name = "pquery",
		.operands = "--url URL",
		.summary =
			"Add up the stored samples that match every option given, and write a stream.\n"
			"Lists are comma-separated, and names may contain * and ?.",
		.options = options,
		.writes_output = true,
	};
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	struct answer answer = {0};
	struct store store = {0};
	struct output output;

	if (arguments->operands.count)
		cli_usage_error("it reads no files; give the server with --url");
	if (list &&
	    (selection_needs_order(select) || query.every || query.by_host || query.by_labels))
		cli_usage_error(
			"--list goes by whole streams, so --comm, --symbol, --every and --by do not apply");

	bool is_open = cli_open_stores(&server, &store, 1);

	cli_open_output(&output, arguments, list ? OUTPUT_TEXT : OUTPUT_STREAM);
	is_open = is_open && store_read_settings(&store, false);
	if (!list)
		write_samples(is_open ? &store : NULL, &query, &answer, &output);
	else if (is_open && query_sources(&store, &query, &answer))
		sources_put_text(&output.buffer, &answer);
	answer_free(&answer);
	query_free(&query);
	cli_close_stores(&server, &store);
	output_close(&output, diag_status());
	return cli_finish();
}
