/*
 * The machine's binaries, made once for each distinct path and identity. A zeroed table is empty.
 */
#pragma once

#include "base/intern.h"
#include "machine/machine.h"

struct known_path {
	struct binary *newest;     /* the head of the `same_path` chain */
	struct build_id announced; /* by the latest BUILD_ID record */
	bool ids_by_inode; /* so its BUILD_ID records, which cannot tell files apart, are ignored */
};

struct binary_table {
	struct intern paths, identities;
	VECTOR(struct known_path) by_path;
	VECTOR(struct binary *) by_identity;
	struct arena storage;
};

/* New binaries are appended to the machine's list. */
struct binary *binary_table_get(struct binary_table *table, struct machine *machine,
				enum binary_kind kind, const struct mmap_record *mmap);
enum binary_kind binary_kind_of(const struct mmap_record *mmap);
void binary_table_announce(struct binary_table *table, const struct build_id_record *entry);
/* Gives the id to the one binary of that path and inode. */
void binary_table_identify(struct binary_table *table, struct machine *machine,
			   struct mmap_record file);
void binary_table_free(struct binary_table *table);
