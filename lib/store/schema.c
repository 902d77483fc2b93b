#include "store/schema.h"

#include <inttypes.h>
#include <time.h>

#include "base/diag.h"

#include "store/row_binary.h"

#define DEFAULT_RETENTION_DAYS 30

/* A stored format: see perfpipe-store(5). Rows are written with their columns in this order. */
static const struct {
	const char *columns, *engine, *sharding_key;
} tables[STORE_TABLE_COUNT] = {
	[PIECES] = {"day Date, host String, piece UInt64, upload UInt64, label_set UInt64, "
		    "labels Nested(key String, value String), first_ns UInt64, last_ns UInt64, "
		    "interval_ns UInt64, "
		    "events Nested(name String, type UInt32, config UInt64, frequency UInt64, "
		    "period UInt64, has_stacks UInt8, samples UInt64, lost UInt64, "
		    "throttles UInt64, throttled_ns UInt64), "
		    "stored DateTime DEFAULT now()",
		    "MergeTree PARTITION BY day ORDER BY (host, piece)", "cityHash64(host)"},
	/* Equal stacks lie together, so that their ids, which are random, compress. */
	[SAMPLES] =
		{"day Date, hour DateTime, time_ns UInt64, host String, label_set UInt64, "
		 "upload UInt64, event String, comm String, pid Int32, tid Int32, stack UInt64, "
		 "samples UInt64, period UInt64, period_scatter Float32",
		 "MergeTree PARTITION BY day ORDER BY (label_set, hour, stack, time_ns)",
		 "cityHash64(host)"},
	[STACKS] =
		{"day Date, id UInt64, event String, comm String, cut UInt8, frames Array(UInt64)",
		 "ReplacingMergeTree PARTITION BY day ORDER BY id SETTINGS index_granularity = 1024",
		 "id"},
	[FRAMES] =
		{"day Date, id UInt64, function String, inlined Array(String), "
		 "aliases Array(String), fde_start UInt64, dso String, build_id String, in_kernel UInt8",
		 "ReplacingMergeTree PARTITION BY day ORDER BY id SETTINGS index_granularity = 1024",
		 "id"},
};

static bool send(struct store *store)
{
	return connection_send(&store->connection);
}

/* Replicas would get an upload's rows one by one, so a commit could reach only some of them. */
static bool check_cluster(struct store *store, const char *cluster, size_t given)
{
	struct cursor row;

	sql_put(store,
		"SELECT count(), uniqExact(shard_num) FROM system.clusters WHERE cluster = ");
	sql_put_string(&store->connection.request, span_of_string(cluster));
	if (!store_select(store, &row))
		return false;

	uint64_t servers = cursor_u64(&row), shards = cursor_u64(&row);

	if (!servers)
		diag_fail(
			"%s: it knows no cluster %s; add that to remote_servers in its configuration",
			store->connection.url, cluster);
	else if (servers != shards)
		diag_fail(
			"%s: the cluster %s has replicas, which a store cannot use; give each shard one server",
			store->connection.url, cluster);
	else if (given < shards)
		diag_warn("%s: the cluster %s has %" PRIu64
			  " shards; the others need this command too, each with its own --url",
			  store->connection.url, cluster, shards);
	return servers && servers == shards;
}

static bool create_table(struct store *store, enum store_table table, const char *cluster)
{
	const char *database = store->database, *name = store_table_names[table];

	sql_put(store, "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = %s", store->local[table],
		tables[table].columns, tables[table].engine);
	if (!send(store))
		return false;
	/* The table over all shards holds no rows, so it can be made anew for another cluster. */
	if (!store->cluster || strcmp(store->cluster, cluster) != 0) {
		sql_put(store, "DROP TABLE IF EXISTS `%s`.%s", database, name);
		if (!send(store))
			return false;
	}
	sql_put(store, "CREATE TABLE IF NOT EXISTS `%s`.%s AS %s ENGINE = ", database, name,
		store->local[table]);
	if (*cluster)
		sql_put(store, "Distributed('%s', '%s', '%s_local', %s)", cluster, database, name,
			tables[table].sharding_key);
	else
		sql_put(store, "Merge('%s', '^%s_local$')", database, name);
	return send(store);
}

static bool create_on_shard(struct store *store, size_t given, const char *cluster,
			    uint32_t retention_days)
{
	if (cluster && !check_cluster(store, cluster, given))
		return false;
	sql_put(store, "CREATE DATABASE IF NOT EXISTS `%s`", store->database);
	if (!send(store))
		return false;
	sql_put(store,
		"CREATE TABLE IF NOT EXISTS `%s`.settings (revision UInt64, version UInt32, "
		"cluster String, retention_days UInt32) ENGINE = MergeTree ORDER BY revision",
		store->database);
	if (!send(store) || !store_read_settings(store, true))
		return false;
	if (!cluster)
		cluster = store->cluster ?: "";
	for (int table = 0; table < STORE_TABLE_COUNT; table++) {
		if (!create_table(store, table, cluster))
			return false;
	}
	/* The server numbers the settings, since the clocks of those who change them may differ. */
	sql_put(store, "INSERT INTO `%s`.settings SELECT max(revision) + 1, %d, ", store->database,
		SCHEMA_VERSION);
	sql_put_string(&store->connection.request, span_of_string(cluster));
	sql_put(store, ", %u FROM `%s`.settings", retention_days ?: store->retention_days ?: DEFAULT_RETENTION_DAYS, store->database);
	return send(store);
}

bool schema_create(struct store *shards, size_t count, const char *cluster, uint32_t retention_days)
{
	for (size_t i = 0; i < count; i++) {
		if (!create_on_shard(&shards[i], count, cluster, retention_days))
			return false;
	}
	return true;
}

static bool expire_table(struct store *store, enum store_table table)
{
	struct cursor rows;

	/* By Unix time, as today() would go by the server's time zone. */
	sql_put(store, "SELECT DISTINCT toUInt16(day) FROM %s WHERE day < toDate(%u)",
		store->local[table],
		(uint32_t)(max_u64(store->now / 86400, store->retention_days) -
			   store->retention_days));
	if (!store_select(store, &rows))
		return false;

	struct span copy =
		span_of(memory_copy(span_of(rows.at, cursor_left(&rows))), cursor_left(&rows));
	bool dropped = true;

	for (rows = rows_over(copy); dropped && cursor_left(&rows) >= sizeof(uint16_t);) {
		time_t start = (time_t)cursor_u16(&rows) * 86400;
		char day[sizeof("2026-12-25")];
		struct tm date;

		(void)strftime(day, sizeof(day), "%F", gmtime_r(&start, &date));
		sql_put(store, "ALTER TABLE %s DROP PARTITION '%s'", store->local[table], day);
		dropped = send(store);
	}
	free((void *)copy.data);
	return dropped;
}

bool schema_expire(struct store *shards, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!store_read_settings(&shards[i], false) ||
		    (*shards[i].cluster && !check_cluster(&shards[i], shards[i].cluster, count)))
			return false;
	}
	for (int table = 0; table < STORE_TABLE_COUNT; table++) {
		for (size_t i = 0; i < count; i++) {
			if (!expire_table(&shards[i], table))
				return false;
		}
	}
	return true;
}
