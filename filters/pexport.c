/* pexport: stores samples in ClickHouse, for a fleet. */
#include "cli/filter.h"
#include "cli/names.h"
#include "cli/store.h"
#include "store/export.h"
#include "store/schema.h"

static const char *parse_interval(void *target, const char *argument)
{
	const uint64_t *interval = target;

	return cli_duration(target, argument)
		       ?: *interval && NS_PER_HOUR % *interval == 0
			  ? NULL
			  : "it must divide an hour, as 1s, 10s and 1m do";
}

static const char *parse_days(void *days, const char *argument)
{
	uint64_t duration = 0;
	const char *problem = cli_duration(&duration, argument);

	*(uint32_t *)days = (uint32_t)(duration / NS_PER_DAY);
	return problem || !duration || duration % NS_PER_DAY ? "expected whole days, such as 30d"
							     : NULL;
}

static void store_streams(struct store *store, const struct cli_arguments *arguments,
			  const struct session_options *reading,
			  const struct export_options *options)
{
	memory_prefer_huge_pages();

	struct reader *reader = cli_open_reader(arguments);
	struct session *session = session_create(reader, reading);

	session_run(session, exporter_create(session, store, options));
	session_destroy(session);
	reader_destroy(reader);
}

int main(int argc, char **argv)
{
	struct session_options reading = {.inlines = true};
	struct store_options server = {.connection.timeout = 60 * NS_PER_SECOND};
	struct export_options storing = {.interval = 10 * NS_PER_SECOND};
	bool each = false, init = false, expire = false;
	const char *cluster = NULL;
	uint32_t retention_days = 0;
	const struct cli_option options[] = {
		STORE_OPTIONS(&server),
		{0, "interval", "DURATION", parse_interval, &storing.interval,
		 "add samples up over this long (default 10s)"},
		{0, "each", NULL, cli_flag, &each, "keep each sample, with its exact time"},
		{0, "host", "NAME", cli_string, &storing.host,
		 "store the streams under this host's name"},
		{0, "keep-damaged", NULL, cli_flag, &storing.keep_damaged,
		 "store what can be read of a cut or damaged stream"},
		{0, "init", NULL, cli_flag, &init, "create the tables; give --url for each shard"},
		{0, "cluster", "NAME", store_parse_name, &cluster,
		 "with --init: shard them by host over this cluster"},
		{0, "retention", "DAYS", parse_days, &retention_days,
		 "with --init: how long --expire keeps samples (default 30d)"},
		{0, "expire", NULL, cli_flag, &expire,
		 "remove the days past the retention; give --url for each shard"},
		{0},
	};
	const struct cli_command command = {
		.name = "pexport",
		.operands = "--url URL [FILE...]",
		.summary =
			"Store samples in ClickHouse. Sending a stream again never counts it twice.",
		.options = options,
		.more_options = cli_name_options(&reading.names),
		.reads_streams = true,
	};
	const struct cli_arguments *arguments = cli_parse(&command, argc, argv);
	size_t count = server.urls.count;

	if (!init && (cluster || retention_days))
		cli_usage_error("--cluster and --retention go with --init");
	if (init + expire + (arguments->operands.count > 0) > 1)
		cli_usage_error("give only one of --init, --expire and files to store");
	if (each)
		storing.interval = 0;

	struct store *stores = memory_zeroed(count + 1, sizeof(*stores));

	if (cli_open_stores(&server, stores, init || expire ? count : 1)) {
		if (init)
			(void)schema_create(stores, count, cluster, retention_days);
		else if (expire)
			(void)schema_expire(stores, count);
		else if (store_read_settings(stores, false))
			store_streams(stores, arguments, &reading, &storing);
	}
	cli_close_stores(&server, stores);
	free(stores);
	return cli_finish();
}
