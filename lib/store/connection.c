#include "store/connection.h"

#include <curl/curl.h>
#include <errno.h>
#include <zstd.h>

#include "base/diag.h"
#include "base/io.h"
#include "base/memory.h"
#include "base/parse.h"

#define LARGEST_RESPONSE (2047 * MIB)
#define LONGEST_QUOTE 600
#define CONNECT_SECONDS 10L

/* ClickHouse's compressed block: a checksum, then a method and two sizes, then the data. */
#define CHECKSUM_SIZE 16
#define BLOCK_HEADER_SIZE 9
#define METHOD_ZSTD 0x90

/*
 * In turn: the body is a compressed block, which zstd's checksum guards in place of ClickHouse's;
 * a late error still sets the status; an INSERT returns only when the shards have it; and a shard
 * that is down is an error, whatever the user's profile says.
 */
#define SETTINGS                                                                                   \
	"decompress=1&http_native_compression_disable_checksumming_on_decompress=1"                \
	"&wait_end_of_query=1&insert_distributed_sync=1&skip_unavailable_shards=0"                 \
	"&max_query_size=8388608"

/* ClickHouse's error codes. */
enum {
	UNKNOWN_TABLE = 60,
	UNKNOWN_DATABASE = 81,
	UNKNOWN_USER = 192,
	WRONG_PASSWORD = 193,
	REQUIRED_PASSWORD = 194,
	ALL_CONNECTION_TRIES_FAILED = 279,
	AUTHENTICATION_FAILED = 516,
};

const char *connection_url_problem(const char *url)
{
	if (strpbrk(url, "@?#"))
		return "the URL must have no user, password or parameters; use --user, --password-file and --database";
	if (strncmp(url, "http://", 7) != 0 && strncmp(url, "https://", 8) != 0)
		return "the URL must start with http:// or https://, as in http://HOST:8123";
	return NULL;
}

/* The first line, as any editor saves it. No message names the file, in case it is the password. */
static char *read_password(const char *path)
{
	struct buffer contents = {0};
	bool was_read = read_file(path, &contents);
	const char *problem = was_read ? NULL : strerror(errno), *text = buffer_string(&contents);
	char *password = NULL;

	if (was_read && strlen(text) != contents.size)
		problem = "it has NUL bytes, as UTF-16 does; save it as UTF-8";
	if (!strncmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	if (problem)
		diag_fail("cannot read the password file: %s", problem);
	else
		password = memory_copy(span_of(text, strcspn(text, "\r\n")));
	buffer_free(&contents);
	return password;
}

static size_t take_response(char *data, size_t one, size_t size, void *context)
{
	struct buffer *response = context;

	(void)one;
	if (size > LARGEST_RESPONSE - response->size)
		return 0;
	buffer_put(response, data, size);
	return size;
}

bool connection_open(struct connection *connection, const char *url,
		     const struct connection_options *options)
{
	*connection = (struct connection){.url = url};
	connection->password = options->password_file
				       ? read_password(options->password_file)
				       : string_copy(getenv(PASSWORD_VARIABLE) ?: "");
	if (!connection->password)
		return false;

	CURL *curl = connection->curl = curl_easy_init();
	char *target = string_format("%s?" SETTINGS, url);
	long timeout_ms = (long)min_u64(options->timeout / NS_PER_MS + 1, INT32_MAX);
	/* libcurl repeats a request if a reused connection dies, which could store rows twice. */
	bool failed = !curl || curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L) ||
		      curl_easy_setopt(curl, CURLOPT_URL, target) ||
		      curl_easy_setopt(curl, CURLOPT_PROXY, "") ||
		      curl_easy_setopt(curl, CURLOPT_USERNAME, options->user ?: "default") ||
		      curl_easy_setopt(curl, CURLOPT_PASSWORD, connection->password) ||
		      curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS) ||
		      curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms) ||
		      curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_response) ||
		      curl_easy_setopt(curl, CURLOPT_WRITEDATA, &connection->response) ||
		      (options->cacert && curl_easy_setopt(curl, CURLOPT_CAINFO, options->cacert));

	free(target);
	if (failed)
		diag_fail("%s: libcurl cannot be set up for it", url);
	return !failed;
}

void connection_close(struct connection *connection)
{
	curl_easy_cleanup(connection->curl);
	free(connection->password);
	buffer_free(&connection->request);
	buffer_free(&connection->response);
	buffer_free(&connection->body);
}

/* The statement and its rows are one block, so the server can use no part of a cut body. */
static void compress_request(struct buffer *body, struct span request)
{
	size_t room = ZSTD_compressBound(request.size), start = CHECKSUM_SIZE + BLOCK_HEADER_SIZE;
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	body->size = 0;
	if (!zstd)
		memory_exhausted();
	(void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
	(void)ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);

	size_t size = ZSTD_compress2(zstd, buffer_reserve(body, start + room) + start, room,
				     request.data, request.size);

	if (ZSTD_isError(size))
		memory_exhausted();
	ZSTD_freeCCtx(zstd);
	buffer_fill(body, 0, CHECKSUM_SIZE);
	buffer_put_byte(body, METHOD_ZSTD);
	buffer_put_ordered(body, BLOCK_HEADER_SIZE + size, 4, false);
	buffer_put_ordered(body, request.size, 4, false);
	body->size += size;
}

static void report_refusal(struct connection *connection, long status)
{
	const char *text = buffer_string(&connection->response), *rest = strstr(text, "Code: ");
	const char *advice = "";
	uint64_t code = 0;

	if (rest) {
		rest += strlen("Code: ");
		(void)scan_decimal(&rest, UINT32_MAX, &code);
	}
	if (status == 401 || code == UNKNOWN_USER || code == WRONG_PASSWORD ||
	    code == REQUIRED_PASSWORD || code == AUTHENTICATION_FAILED) {
		diag_fail(
			"%s: wrong user or password; check --user, and --password-file or " PASSWORD_VARIABLE,
			connection->url);
		return;
	}
	if (code == UNKNOWN_TABLE || code == UNKNOWN_DATABASE)
		advice = "; create the tables with pexport --init, on every shard";
	else if (code == ALL_CONNECTION_TRIES_FAILED)
		advice = "; a shard is down or has no tables";
	if (*connection->password && strstr(text, connection->password))
		text = "(its message holds the password)";

	struct span quote = trim_item(span_of(text, strnlen(text, LONGEST_QUOTE)));

	diag_fail("%s: the server refused with HTTP status %ld: %.*s%s", connection->url, status,
		  (int)quote.size, (const char *)quote.data, advice);
}

static const char *advice_for(CURLcode result)
{
	switch (result) {
	case CURLE_OPERATION_TIMEDOUT:
		return "; check the server and its shards, or raise --timeout";
	case CURLE_PEER_FAILED_VERIFICATION:
		return "; check the host's name, and give its authority's certificate with --cacert";
	case CURLE_WRITE_ERROR:
		return "; the answer is larger than 2 GiB, so select less";
	default:
		return "";
	}
}

bool connection_send(struct connection *connection)
{
	CURL *curl = connection->curl;
	struct buffer *body = &connection->body;
	char details[CURL_ERROR_SIZE] = "";
	long status = 0;

	compress_request(body, buffer_span(&connection->request));
	connection->request.size = connection->response.size = 0;

	CURLcode result = curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, details)
		?: curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size)
		?: curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body->data)
		?: curl_easy_perform(curl)
		?: curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);

	(void)curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
	if (result)
		diag_fail("%s: %s%s", connection->url,
			  *details ? details : curl_easy_strerror(result), advice_for(result));
	else if (status != 200)
		report_refusal(connection, status);
	return !result && status == 200;
}

bool connection_bad_response(const struct connection *connection)
{
	diag_fail(
		"%s: its answer is malformed; check that this is ClickHouse's HTTP port, and that "
		"pexport --init made the tables",
		connection->url);
	return false;
}
