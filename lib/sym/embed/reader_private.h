/*
 * What notes_reader.c has learnt from a stream's notes, for notes_lookup.c to search.
 */
#pragma once

#include "sym/embed/embed.h"

/* A binary, or a process's generated code, with all that any writer said about it. */
struct owner {
	const char *path; /* NULL for a process */
	struct build_id id;
	uint64_t major, minor, inode, generation;
	struct owner *same_path;
	struct map facts[2]; /* by address, and by return address */
	const char *reason;
	bool covered;
	uint64_t valid_from, latest; /* for a process */
};

/* A function, or a call that is inlined into one. */
struct scope {
	struct owner *owner;
	const struct scope *caller; /* NULL for a function */
	const char *name;
	uint64_t start, size; /* of the function */
	struct source_line call;
	uint16_t depth;
	uint8_t binding;
};

struct fact {
	const struct scope *scope;
	struct source_line source;
	uint64_t time;
	struct fact *earlier;
};

struct embed_reader {
	struct intern *strings;
	embed_listener *listener;
	void *context;
	struct arena storage;
	struct map writers;   /* by id: each a map of its definitions */
	struct map binaries;  /* by path pointer */
	struct map processes; /* by pid */
	VECTOR(struct owner *) owners;
	bool complained;
	struct inline_frame frames[DEEPEST_INLINING];
};
