/*
 * The tables that reader.c builds from a stream's notes and lookup.c searches.
 */
#pragma once

#include "sym/embed/embed.h"

/* A binary is listed under each thing that a mapping may know it by. */
enum owner_index {
	BY_INODE,
	BY_ID,
	BY_PATH, /* only if it has no inode */
	OWNER_INDEXES
};

static inline uint64_t owner_key(enum owner_index index, const char *path, uint64_t inode,
				 const struct build_id *id)
{
	return index == BY_INODE ? hash_seeded(span_of(&inode, sizeof(inode)), (uintptr_t)path)
				 : embed_key(path, index == BY_ID ? id : NULL);
}

/* A binary, or a process's JIT code, with the addresses from all writers. */
struct embedded_owner {
	const char *path; /* NULL for a process */
	struct build_id id;
	uint64_t major, minor, inode, generation;
	struct embedded_owner *same_key[OWNER_INDEXES];
	struct map addresses[2]; /* indexed by is_return */
	const char *reason;
	bool is_embedded;
	uint64_t latest; /* for a process: the time of its newest entry */
};

/* A function, or a call that is inlined into one. */
struct embedded_scope {
	struct embedded_owner *owner;
	const struct embedded_scope *caller; /* NULL for a function */
	const char *name;
	uint64_t start, size; /* of the function */
	uint64_t fde_start;   /* as in struct lookup_result */
	struct source_line call;
	struct aliases *aliases; /* or NULL */
	uint32_t start_line;
	uint16_t depth;
	uint8_t binding;
};

struct embedded_address {
	const struct embedded_scope *scope;
	struct source_line source;
	uint64_t time;
	struct embedded_address *earlier; /* what a JIT address was before `time` */
};

struct embed_reader {
	struct intern *strings;
	embed_listener *listener;
	void *context;
	struct arena storage;
	struct map writers;                 /* by id: each a map from number to definition */
	struct map binaries[OWNER_INDEXES]; /* by owner_key() */
	struct map processes;               /* by pid */
	VECTOR(struct embedded_owner *) owners;
	bool warned;
	struct inline_frame frames[DEEPEST_INLINING];
};
