#include <elf.h>

#include "base/cursor.h"
#include "unwind/arch.h"

#define FP 29
#define LR 30
#define SP 31
#define PC 32

/*
 * A signal handler returns to its trampoline with a siginfo_t and a ucontext_t at the top of the
 * stack. The latter has x0 to x30, SP and PC in a row, and then a list of extensions.
 */
#define CONTEXT_SLOT(number) (128 + 176 + 8 + 8 * (number))
#define CONTEXT_EXTENSIONS CONTEXT_SLOT(35)
#define FIRST_EXTENSION 0x0000021046508001ULL /* the magic and size of the FPSIMD registers */
#define IN_CONTEXT(number) SAVED_AT(number, CONTEXT_SLOT(number))
#define FOUR_IN_CONTEXT(first)                                                                     \
	IN_CONTEXT(first), IN_CONTEXT((first) + 1), IN_CONTEXT((first) + 2), IN_CONTEXT((first) + 3)

#define PLT_HEADER_SIZE 32
#define PUSH_X16_AND_LR 0xa9bf7bf0
#define RET 0xd65f03c0

static bool starts_with_signal_context(struct span stack)
{
	struct cursor cursor = cursor_swapped(stack, HOST_IS_BIG_ENDIAN);

	cursor_skip(&cursor, CONTEXT_EXTENSIONS);
	return cursor_u64(&cursor) == FIRST_EXTENSION;
}

static uint32_t instruction_at(const struct code *code, size_t at)
{
	struct cursor cursor = cursor_swapped(code->section, HOST_IS_BIG_ENDIAN);

	cursor_skip(&cursor, at);
	return cursor_u32(&cursor);
}

/* PLT stubs have no CFI on arm64. They do not change the link register. */
static bool read_code(const struct code *code, struct rule *rule)
{
	if (!code->in_plt && instruction_at(code, code->at) != RET)
		return false;
	*rule = arch_arm64.function_entry;
	if (code->has_plt_header && code->at < PLT_HEADER_SIZE) {
		for (size_t at = 0; at < code->at; at += 4)
			rule->cfa.offset += instruction_at(code, at) == PUSH_X16_AND_LR ? 16 : 0;
	}
	return true;
}

static const struct cfi_location frame_record[] = {SAVED_AT(FP, -16)};

static const struct cfi_location signal_context[] = {
	FOUR_IN_CONTEXT(0),  FOUR_IN_CONTEXT(4),  FOUR_IN_CONTEXT(8),  FOUR_IN_CONTEXT(12),
	FOUR_IN_CONTEXT(16), FOUR_IN_CONTEXT(20), FOUR_IN_CONTEXT(24), FOUR_IN_CONTEXT(28),
};

const struct arch arch_arm64 = {
	.register_count = PC,
	.sp = SP,
	.fp = FP,
	.pc = NO_REGISTER,
	.link = LR,
	.perf_bits = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
		      16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
	.perf_pc_bit = PC,
	.address_widths = {48, 52, 47, 42, 39},
	.frame_record = {.cfa = REGISTER_PLUS(FP, 16),
			 .return_address = SAVED_AT(LR, -8),
			 .saved = frame_record,
			 .saved_count = ARRAY_SIZE(frame_record)},
	.frame_record_is_anywhere = true,
	.function_entry = {.cfa = REGISTER_PLUS(SP, 0), .return_address = REGISTER_PLUS(LR, 0)},
	.signal_context = {.cfa = REGISTER_PLUS(SP, 0),
			   .return_address = IN_CONTEXT(PC),
			   .flags = RULE_SIGNAL,
			   .saved = signal_context,
			   .saved_count = ARRAY_SIZE(signal_context)},
	.starts_with_signal_context = starts_with_signal_context,
	.read_code = read_code,
};
