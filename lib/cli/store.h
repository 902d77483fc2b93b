/* The options that say where a store is, the same in pexport and pquery. */
#pragma once

#include "cli/options.h"
#include "store/store.h"

struct store_options {
	cli_list urls;
	const char *database; /* or NULL for the usual one */
	struct connection_options connection;
};

/* clang-format off */
#define STORE_OPTIONS(options) \
	{0, "url", "URL", cli_append, &(options)->urls, \
	 "ClickHouse's HTTP interface, such as https://HOST:8443"}, \
	{0, "database", "NAME", store_parse_name, &(options)->database, \
	 "the store's database (default perfpipe)"}, \
	{0, "user", "NAME", cli_string, &(options)->connection.user, "log in as this user"}, \
	{0, "password-file", "FILE", cli_string, &(options)->connection.password_file, \
	 "read the password from FILE rather than $" PASSWORD_VARIABLE}, \
	{0, "cacert", "FILE", cli_string, &(options)->connection.cacert, \
	 "verify the server's certificate with these authorities"}, \
	{0, "timeout", "DURATION", cli_duration, &(options)->connection.timeout, \
	 "give up on a request after this long"}
/* clang-format on */

/* Exits on wrong usage. Opens one of `stores`, which are zeroed, for each URL. */
bool cli_open_stores(const struct store_options *options, struct store *stores, size_t most);
/* Also if they did not open. Frees the options. */
void cli_close_stores(struct store_options *options, struct store *stores);
