/*
 * One function of a profile as instructions, each with its weights in one event.
 *
 * Instructions are in order of address, and every sample in the function belongs to exactly one.
 * Where the code is missing, each sampled address stands for an instruction without text. A
 * caller's frame counts toward its call instruction, not toward the one that it returns to.
 */
#pragma once

#include "aggregate/profile.h"
#include "disasm/disasm.h"

struct listed_instruction {
	uint64_t address;
	struct span bytes;
	uint32_t label; /* from 1, if a jump within the function leads here */
	struct weight self, total;
	size_t last_stack;               /* that was added to `total`, plus one */
	const struct location *location; /* of a sample here, or NULL */
};

struct disassembly {
	const struct profile *profile;
	const struct function_code *function;
	VECTOR(struct listed_instruction) instructions;
	struct weight self, total; /* of the function */
	bool no_demangle;
	struct buffer scratch;
};

/* The strings are untrusted, and last until the next call on the disassembly. */
struct instruction_source {
	const char *file; /* or NULL */
	uint32_t line;
	const char *inlined; /* the inlined functions, outermost first, as in "f > g"; or "" */
};

/* `number` is the function's in the profile's `codes`. */
struct disassembly disassembly_create(const struct profile *profile,
				      const struct profile_event *event, uint32_t number);
void disassembly_free(struct disassembly *disassembly);
/* Returns NULL, or why the function has no instructions to show. */
const char *disassembly_problem(const struct profile *profile,
				const struct function_code *function);
/* Appends its text, with the label or symbol that it refers to. */
void disassembly_put_text(struct disassembly *disassembly, const struct listed_instruction *listed,
			  struct buffer *out);
struct instruction_source disassembly_source(struct disassembly *disassembly,
					     const struct listed_instruction *listed);
