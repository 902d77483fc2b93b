#include "unwind/frames.h"

#define NESTING_LIMIT 64

bool sampled_register(const struct sample_regs *registers, unsigned perf_bit, uint64_t *value)
{
	uint64_t bit = 1ULL << perf_bit;
	size_t index = (size_t)__builtin_popcountll(registers->mask & (bit - 1));

	if (!(registers->mask & bit) || index >= registers->values.count)
		return false;
	*value = words_at(registers->values, index);
	return true;
}

/* In an epilogue, CFI may still name the stack slot of a register that was already popped. */
static bool was_popped(const struct raw_frame *frame, const struct cfi_location *location)
{
	return frame->interrupted && location->kind == CFI_SAVED &&
	       frame->cfa + (uint64_t)location->offset < frame->sp;
}

bool frames_register(struct frames *frames, size_t depth, unsigned number, uint64_t *value)
{
	const struct arch *arch = frames->arch;

	if (number == arch->sp || number == arch->pc) {
		*value = number == arch->sp ? frames->items[depth].sp : frames->items[depth].pc;
		return true;
	}
	if (number >= arch->register_count)
		return false;
	for (; depth-- > 0 && frames->steps_left; frames->steps_left--) {
		const struct raw_frame *callee = &frames->items[depth];
		const struct cfi_location *location = rule_saved(callee->rule, number);

		if (location && !was_popped(callee, location))
			return frames_evaluate(frames, depth, location, value);
		/* A frame record does not tell where other registers were saved. */
		if (callee->rule == &arch->frame_record)
			return false;
	}
	return frames->steps_left &&
	       sampled_register(frames->registers, arch->perf_bits[number], value);
}

static bool evaluate(struct frames *frames, size_t depth, const struct cfi_location *location,
		     uint64_t *value)
{
	switch (location->kind) {
	case CFI_SAVED:
		return frames_load(frames, frames->items[depth].cfa + (uint64_t)location->offset,
				   value);
	case CFI_REGISTER:
		if (!frames_register(frames, depth, location->base, value))
			return false;
		*value += (uint64_t)location->offset;
		return true;
	case CFI_SAVED_AT_EXPRESSION:
		return frames_run_expression(frames, depth, location, value) &&
		       frames_load(frames, *value, value);
	case CFI_EXPRESSION:
		return frames_run_expression(frames, depth, location, value);
	default:
		return false;
	}
}

bool frames_evaluate(struct frames *frames, size_t depth, const struct cfi_location *location,
		     uint64_t *value)
{
	bool known = ++frames->nesting < NESTING_LIMIT && evaluate(frames, depth, location, value);

	frames->nesting--;
	return known;
}
