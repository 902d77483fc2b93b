/*
 * A store: the tables of one database in ClickHouse. perfpipe-store(5) specifies them.
 *
 * A piece is one stream, and an upload is one try at storing it, with a random id. An upload
 * inserts its frames, stacks and samples, and last one row of `pieces`, which commits it. Readers
 * count the samples of exactly one committed upload of each piece. So rows are only ever added, and
 * an upload may die, be repeated or race with another at any point. A host's samples and pieces are
 * on one shard, which can therefore choose among uploads by itself.
 *
 * Users' text enters a statement only through sql_put_string().
 */
#pragma once

#include "base/cursor.h"
#include "store/connection.h"

#define SCHEMA_VERSION 1
#define NS_PER_HOUR (3600 * NS_PER_SECOND)
#define NS_PER_DAY (24 * NS_PER_HOUR)
#define LATEST_STORED_TIME (UINT32_MAX * NS_PER_SECOND) /* that of a DateTime, in 2106 */

/* In the order in which they expire: none refers to an earlier one. */
enum store_table {
	PIECES,
	SAMPLES,
	STACKS,
	FRAMES,
	STORE_TABLE_COUNT
};

extern const char *const store_table_names[STORE_TABLE_COUNT];

struct store {
	struct connection connection;
	const char *database;
	char *whole[STORE_TABLE_COUNT]; /* the tables' names over all shards */
	char *local[STORE_TABLE_COUNT]; /* and on one */
	/* From store_read_settings(). */
	char *cluster; /* empty for a single server; NULL if there are no settings yet */
	uint32_t retention_days;
	uint32_t now; /* by the server's clock, in Unix seconds */
};

/* All of these report their failures. Close a store even if it did not open. */
bool store_open(struct store *store, const char *url, const char *database,
		const struct connection_options *options);
void store_close(struct store *store);
/* Needed before any table is used. Refuses another version of the schema. */
bool store_read_settings(struct store *store, bool may_be_absent);

/* The cli_parser of a database's or cluster's name, for a const char *. It is safe in backquotes.
 */
const char *store_parse_name(void *name, const char *argument);

/* Appends to the request. */
void sql_put(struct store *store, const char *format, ...) PRINTF_LIKE(2, 3);
void sql_put_string(struct buffer *sql, struct span text);
/* Appends a right side for IN. `count` is not 0. */
void sql_put_ids(struct buffer *sql, const uint64_t *ids, size_t count);
/* Sends the request, a SELECT. Its rows last until the next request. */
bool store_select(struct store *store, struct cursor *rows);
/* Empties `rows`, and sends nothing if it is empty. */
bool store_insert(struct store *store, enum store_table table, struct buffer *rows);
/* Sorts `ids`, and appends those columns of the rows that have them, in those days, to `rows`. */
bool store_select_by_id(struct store *store, enum store_table table, const char *columns,
			uint64_t first_day, uint64_t last_day, uint64_t *ids, size_t count,
			struct buffer *rows);
