/*
 * The tables that reader.c builds from a stream's notes and lookup.c searches.
 */
#pragma once

#include "sym/embed/embed.h"

/* A binary, or a process's JIT code, with the addresses from all writers. */
struct embedded_owner {
	const char *path; /* NULL for a process */
	struct build_id id;
	uint64_t major, minor, inode, generation;
	struct embedded_owner *same_path;
	struct map addresses[2]; /* indexed by is_return */
	const char *reason;
	bool is_embedded;
	uint64_t valid_from,
		latest; /* for a process: when its pid was last freed, its newest entry */
};

/* A function, or a call that is inlined into one. */
struct embedded_scope {
	struct embedded_owner *owner;
	const struct embedded_scope *caller; /* NULL for a function */
	const char *name;
	uint64_t start, size; /* of the function */
	struct source_line call;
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
	struct map writers;   /* by id: each a map from number to definition */
	struct map binaries;  /* by path pointer */
	struct map processes; /* by pid */
	VECTOR(struct embedded_owner *) owners;
	bool warned;
	struct inline_frame frames[DEEPEST_INLINING];
};
