/*
 * The frames found in one stack dump, and the values of their registers.
 *
 * A frame stores only its PC, its SP and the rule that leads to its caller. Other registers are
 * computed on demand, from the nearest inner frame that saved them or else from the sample, so a
 * typical step is one addition and one load. Every read is checked against the dump, and
 * `steps_left` bounds the work that a malicious rule can cause.
 */
#pragma once

#include "stream/sample.h"
#include "unwind/arch.h"

struct raw_frame {
	uint64_t pc, sp, cfa;
	const struct rule *rule;
	bool interrupted; /* so `pc` is where it stopped, and not a return address */
	bool sp_is_guess;
};

struct frames {
	const struct arch *arch;
	const struct sample_regs *registers;
	struct span dump; /* starts at the innermost frame's SP */
	struct raw_frame *items;
	bool overran; /* a read went past the end of the dump */
	unsigned steps_left, nesting;
};

bool sampled_register(const struct sample_regs *registers, unsigned perf_bit, uint64_t *value);

/* The rest of the dump from an address; empty if the address is outside it. */
static inline struct span frames_memory(const struct frames *frames, uint64_t address)
{
	uint64_t skipped = min_u64(address - frames->items[0].sp, frames->dump.size);

	return skipped ? span_of(frames->dump.data + skipped, frames->dump.size - skipped)
		       : frames->dump;
}

static inline bool frames_load(struct frames *frames, uint64_t address, uint64_t *value)
{
	struct cursor cursor = cursor_swapped(frames_memory(frames, address), HOST_IS_BIG_ENDIAN);

	*value = cursor_u64(&cursor);
	frames->overran |= cursor.failed && address >= frames->items[0].sp;
	return !cursor.failed;
}

/* `depth` counts from the innermost frame. The frames before it have their `rule` and `cfa`. */
bool frames_register(struct frames *frames, size_t depth, unsigned number, uint64_t *value);
/* Evaluates a location from the rule of the frame at `depth`. */
bool frames_evaluate(struct frames *frames, size_t depth, const struct cfi_location *location,
		     uint64_t *value);
/* Runs a location's DWARF expression. */
bool frames_run_expression(struct frames *frames, size_t depth, const struct cfi_location *location,
			   uint64_t *result);
