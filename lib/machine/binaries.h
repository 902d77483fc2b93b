/*
 * A machine's binaries: what was mapped, as far as the recording tells.
 *
 * There is one binary for each distinct path and identity (device, inode and build id), and it
 * lasts as long as the table. No file is opened here. A zeroed table is empty.
 */
#pragma once

#include "base/intern.h"
#include "stream/sideband.h"

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_ANONYMOUS, /* memory without a file, which may hold JIT code */
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_KSYMBOL, /* from a KSYMBOL record, such as a BPF program's; `inode` is its address */
};

struct binary {
	uint32_t index; /* 0, 1, 2... within the table */
	enum binary_kind kind;
	const char *path; /* as recorded, but for a kernel only its name in brackets */
	/* From the MMAP2 record, or else from a BUILD_ID record, which may come later. */
	struct build_id build_id;
	bool id_from_mapping;
	uint32_t major, minor;
	uint64_t inode, generation; /* 0 if not recorded */
	bool in_guest; /* a guest's kernel or module, for which binary_guest() gives the guest */
	/* For the kernel: the symbol, such as _text, whose address the recording gives. */
	const char *anchor_symbol;
	uint64_t anchor_address;
	struct binary *same_path; /* the next older binary with this path */
};

/* A guest's binaries have this inode, and its pid as their generation, so no other has their key.
 */
#define GUEST_INODE 1

static inline int32_t binary_guest(const struct binary *binary)
{
	return (int32_t)binary->generation;
}

struct known_path {
	struct binary *newest;     /* the head of the `same_path` list */
	struct binary *identified; /* it and those after it have their ids */
	struct build_id build_id;  /* from the latest BUILD_ID record */
	bool ids_by_inode;         /* it had a NOTE_FILE_ID, so its BUILD_ID records are ignored */
};

struct binary_table {
	struct intern paths, identities;
	VECTOR(struct known_path) by_path;
	VECTOR(struct binary *) by_identity;
	struct arena storage;
};

enum binary_kind binary_kind_of(const struct mmap_record *mmap);
/* True for anonymous memory, and for a memfd, which may be an ELF file instead. */
bool binary_may_hold_jit(const struct binary *binary);
/* Adds the binary if it is new. */
struct binary *binary_table_get(struct binary_table *table, enum binary_kind kind,
				const struct mmap_record *mmap);
void binary_table_set_id_by_path(struct binary_table *table, const struct build_id_record *entry);
void binary_table_set_id_by_inode(struct binary_table *table, struct mmap_record file);
void binary_table_free(struct binary_table *table);
