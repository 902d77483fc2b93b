/*
 * The functions that a JIT compiler has emitted, parsed from a perf-PID.map or a jitdump.
 *
 * Addresses are reused, so no function is ever removed: a look-up takes the newest one that covers
 * the address and is not later than the sample. A map file has no times, so they are all 0.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

/* Given this many bytes, the parsers always make progress. */
#define JIT_WINDOW (256 * KIB)

struct jit_function {
	uint64_t start, size, time;
	uint64_t serial;      /* 1, 2, 3... in file order */
	uint64_t named_since; /* the serial from which its range has had this name */
	const char *name;     /* NULL marks the range that a function moved out of */
	/* Or empty. Its addresses take it to follow the code, at the next multiple of 8. */
	struct span eh_frame;
	uint64_t code_offset; /* of its machine code in a jitdump, or 0 */
	const struct jit_code *owner;
};

/* A zeroed one is empty. */
struct jit_code {
	struct arena storage;
	struct map buckets;
	VECTOR(struct jit_range *) ranges;
	struct map by_index; /* from a jitdump's code_index to the function's newest address */
	uint32_t used_levels;
	uint64_t count;
	uint64_t malformed; /* lines or records */
	/* For a jitdump only. */
	bool has_header, swapped, counts_cycles, broken;
	uint64_t header_time, first_time;
	uint64_t file_offset;      /* of the bytes that the parser gets next; the caller sets it */
	struct span next_eh_frame; /* for the next function that is loaded */
};

struct jit_match {
	const struct jit_function *function; /* or NULL */
	bool is_ambiguous;                   /* another function had the address within `slack` */
};

void jit_code_free(struct jit_code *code);
/* For the parsers. NULL if the function is empty or malformed. Its name must be a kept one. */
const struct jit_function *jit_code_add(struct jit_code *code, struct jit_function parsed);
const char *jit_code_keep_name(struct jit_code *code, struct span name);
/* `slack` is how far the sample's clock may be from the file's, either way. */
struct jit_match jit_code_find(const struct jit_code *code, uint64_t address, uint64_t time,
			       uint64_t slack);

/*
 * These are in perf_map.c and jitdump.c. Each takes the next bytes of its file and returns how far
 * to advance, which may be past them. An unfinished line or record is left for the next call.
 */
uint64_t jit_parse_map(struct jit_code *code, struct span bytes);
uint64_t jit_parse_dump(struct jit_code *code, struct span bytes);
/* One line of a map file, without its line feed. */
void jit_parse_map_line(struct jit_code *code, struct span line);
