/*
 * Creates a store's tables, and removes its old days.
 *
 * Without ZooKeeper a statement reaches only the server that it is sent to, so both take a store
 * for each shard. Both may be run again at any time, and report their failures.
 */
#pragma once

#include "store/store.h"

/* NULL for `cluster`, or 0 for `retention_days`, keeps what the store has, or else the default. */
bool schema_create(struct store *shards, size_t count, const char *cluster,
		   uint32_t retention_days);
bool schema_expire(struct store *shards, size_t count);
