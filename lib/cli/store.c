#include "cli/store.h"

bool cli_open_stores(const struct store_options *options, struct store *stores, size_t most)
{
	if (!options->urls.count)
		cli_usage_error("give the server, as in --url http://HOST:8123");
	if (options->urls.count > most)
		cli_usage_error("give one --url; any shard serves the whole cluster");
	if (!options->connection.timeout)
		cli_usage_error("--timeout must be more than zero");
	vector_for_each(url, &options->urls) {
		if (connection_url_problem(*url))
			cli_usage_error("%s", connection_url_problem(*url));
	}
	for (size_t i = 0; i < options->urls.count; i++) {
		if (!store_open(&stores[i], options->urls.items[i], options->database ?: "perfpipe",
				&options->connection))
			return false;
	}
	return true;
}

void cli_close_stores(struct store_options *options, struct store *stores)
{
	for (size_t i = 0; i < options->urls.count; i++)
		store_close(&stores[i]);
	vector_free(&options->urls);
}
