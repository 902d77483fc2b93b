#include "store/store.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/text.h"
#include "store/row_binary.h"

#define IDS_PER_REQUEST 16384

/* All but `stored`, which the server sets. */
#define SENT_PIECE_COLUMNS                                                                         \
	"(day, host, piece, upload, label_set, labels.key, labels.value, first_ns, last_ns, "      \
	"interval_ns, events.name, events.type, events.config, events.frequency, events.period, "  \
	"events.has_stacks, events.samples, events.lost, events.throttles, events.throttled_ns)"

const char *const store_table_names[] = {"pieces", "samples", "stacks", "frames"};

const char *store_parse_name(void *name, const char *argument)
{
	static const char allowed[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";

	*(const char **)name = argument;
	return *argument && !argument[strspn(argument, allowed)]
		       ? NULL
		       : "expected a name of letters, digits, _ and -";
}

bool store_open(struct store *store, const char *url, const char *database,
		const struct connection_options *options)
{
	*store = (struct store){.database = database};
	for (int table = 0; table < STORE_TABLE_COUNT; table++) {
		store->whole[table] = string_format("`%s`.%s", database, store_table_names[table]);
		store->local[table] = string_format("%s_local", store->whole[table]);
	}
	return connection_open(&store->connection, url, options);
}

void store_close(struct store *store)
{
	for (int table = 0; table < STORE_TABLE_COUNT; table++) {
		free(store->whole[table]);
		free(store->local[table]);
	}
	free(store->cluster);
	connection_close(&store->connection);
}

void sql_put(struct store *store, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = string_vformat(format, arguments);
	va_end(arguments);
	buffer_put_string(&store->connection.request, text);
	free(text);
}

void sql_put_string(struct buffer *sql, struct span text)
{
	buffer_put_byte(sql, '\'');
	for (size_t i = 0; i < text.size; i++) {
		buffer_put_string(sql, "\\x");
		text_hex_zeros(sql, text.data[i], 2);
	}
	buffer_put_byte(sql, '\'');
}

/* An array is one literal, where each item of a list would count toward the server's limits. */
void sql_put_ids(struct buffer *sql, const uint64_t *ids, size_t count)
{
	buffer_put_string(sql, "(SELECT toUInt64(arrayJoin([");
	for (size_t i = 0; i < count; i++) {
		buffer_put_string(sql, i ? "," : "");
		text_decimal(sql, ids[i], 0);
	}
	buffer_put_string(sql, "])) AS listed)");
}

bool store_select(struct store *store, struct cursor *rows)
{
	sql_put(store, " FORMAT RowBinary");

	bool answered = connection_send(&store->connection);

	*rows = rows_over(buffer_span(&store->connection.response));
	return answered;
}

/* On a single server, the name for all shards is there only for people's own queries. */
static void use_local_tables(struct store *store)
{
	for (int table = 0; table < STORE_TABLE_COUNT; table++) {
		free(store->whole[table]);
		store->whole[table] = string_copy(store->local[table]);
	}
}

bool store_read_settings(struct store *store, bool may_be_absent)
{
	const char *url = store->connection.url;
	struct cursor row;

	sql_put(store,
		"SELECT version, retention_days, toUInt32(now()), cluster FROM `%s`.settings "
		"ORDER BY revision DESC LIMIT 1",
		store->database);
	if (!store_select(store, &row))
		return false;
	if (!cursor_left(&row)) {
		if (!may_be_absent)
			diag_fail("%s: the store has no settings; create it with pexport --init",
				  url);
		return may_be_absent;
	}

	uint32_t version = cursor_u32(&row);

	store->retention_days = cursor_u32(&row);
	store->now = cursor_u32(&row);
	store->cluster = memory_copy(row_span(&row));
	if (row.failed || cursor_left(&row))
		return connection_bad_response(&store->connection);
	if (version != SCHEMA_VERSION)
		diag_fail(
			"%s: the store has schema version %u, and this perfpipe knows only %d; upgrade it",
			url, version, SCHEMA_VERSION);
	if (!*store->cluster)
		use_local_tables(store);
	return version == SCHEMA_VERSION;
}

bool store_insert(struct store *store, enum store_table table, struct buffer *rows)
{
	struct connection *connection = &store->connection;

	if (!rows->size)
		return true;
	sql_put(store, "INSERT INTO %s %s FORMAT RowBinary\n", store->whole[table],
		table == PIECES ? SENT_PIECE_COLUMNS : "");
	buffer_put_span(&connection->request, buffer_span(rows));
	rows->size = 0;
	return connection_send(connection) &&
	       (!connection->response.size || connection_bad_response(connection));
}

static int compare_ids(const void *a, const void *b)
{
	return (load_u64(a) > load_u64(b)) - (load_u64(a) < load_u64(b));
}

/* With the ids sorted, each request reads only its own part of the table. */
bool store_select_by_id(struct store *store, enum store_table table, const char *columns,
			uint64_t first_day, uint64_t last_day, uint64_t *ids, size_t count,
			struct buffer *rows)
{
	struct cursor found;

	if (count)
		qsort(ids, count, sizeof(*ids), compare_ids);
	for (size_t done = 0; done < count; done += IDS_PER_REQUEST) {
		sql_put(store,
			"SELECT %s FROM %s WHERE day >= toDate(%" PRIu64
			") AND day <= toDate(%" PRIu64 ") AND id IN ",
			columns, store->whole[table], first_day, last_day);
		sql_put_ids(&store->connection.request, ids + done,
			    min_u64(count - done, IDS_PER_REQUEST));
		sql_put(store, " LIMIT 1 BY id");
		if (!store_select(store, &found))
			return false;
		buffer_put_span(rows, cursor_rest(&found));
	}
	return true;
}
