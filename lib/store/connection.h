/*
 * Requests to one ClickHouse server, over HTTP or HTTPS.
 *
 * A request is a statement and, for an INSERT, its rows. It either succeeds with its whole
 * response or is reported as a failure, and it is never sent twice. The password goes only into the
 * Authorization header. A response is untrusted.
 */
#pragma once

#include "base/buffer.h"

#define PASSWORD_VARIABLE "PERFPIPE_PASSWORD"

struct connection_options {
	const char *user, *password_file, *cacert; /* each may be NULL */
	uint64_t timeout;                          /* of a request, in nanoseconds */
};

struct connection {
	struct buffer request;  /* the caller appends to it; sending empties it */
	struct buffer response; /* to the last request */
	const char *url;
	char *password;
	struct buffer body;
	void *curl;
};

/* NULL, or what is wrong with the URL. The answer never quotes it, as it may hold a password. */
const char *connection_url_problem(const char *url);
/* Reports its own failure. Either way, close it afterwards. */
bool connection_open(struct connection *connection, const char *url,
		     const struct connection_options *options);
void connection_close(struct connection *connection);
bool connection_send(struct connection *connection);
/* Reports a response that is not what the request asked for, and returns false. */
bool connection_bad_response(const struct connection *connection);
