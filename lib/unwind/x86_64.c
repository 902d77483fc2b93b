#include <dwarf.h>
#include <elf.h>

#include "base/cursor.h"
#include "unwind/arch.h"

/* clang-format off */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
/* clang-format on */

/* A signal handler returns to its trampoline with a ucontext_t at the top of the stack. */
#define CONTEXT_SLOT(index) (40 + 8 * (index))
#define CONTEXT_KNOWN_FLAGS 7
#define USER_CODE_SEGMENT 0x33

#define PLT_SLOT_SIZE 16
#define CLONE_GAP 7 /* syscall, test and a short jump */
#define PUSH_RBP "\x55"
#define PUSH_R11 "\x41\x53"
#define PUSH_GOT "\xff\x35"
#define ENDBR64 "\xf3\x0f\x1e\xfa"

static bool starts_with_signal_context(struct span stack)
{
	struct cursor cursor = cursor_swapped(stack, HOST_IS_BIG_ENDIAN);
	uint64_t flags = cursor_u64(&cursor), link = cursor_u64(&cursor);

	cursor_skip(&cursor, CONTEXT_SLOT(18) - 16);
	return flags <= CONTEXT_KNOWN_FLAGS && !link && cursor_u16(&cursor) == USER_CODE_SEGMENT;
}

static bool code_has(const struct code *code, size_t at, const char *opcode)
{
	size_t size = strlen(opcode);

	return at <= code->section.size && size <= code->section.size - at &&
	       !memcmp(code->section.data + at, opcode, size);
}

/* The words that a PLT stub has pushed so far. lld and mold give their stubs no CFI. */
static unsigned plt_pushes(const struct code *code)
{
	static const struct {
		const char *opcode;
		uint8_t size, pushes;
	} instructions[] = {
		{ENDBR64, 4, 0}, {"\xff\x25", 6, 0}, {"\x41\xbb", 6, 0},
		{"\x68", 5, 1},  {PUSH_GOT, 6, 1},   {PUSH_R11, 2, 1},
	};
	size_t at = code->at - code->at % PLT_SLOT_SIZE;
	/* Stubs push a relocation's index before they jump to a header of this kind. */
	unsigned pushes = code->has_plt_header && at == 0 && code_has(code, 0, PUSH_GOT);

	while (at < code->at) {
		size_t i = 0;

		while (i < ARRAY_SIZE(instructions) && !code_has(code, at, instructions[i].opcode))
			i++;
		if (i == ARRAY_SIZE(instructions))
			break;
		at += instructions[i].size;
		pushes += instructions[i].pushes;
	}
	return pushes;
}

/* glibc has no CFI between clone's system call and the branch that separates parent and child. */
static bool is_within_clone(const struct code *code)
{
	static const char call_and_test[] = "\x0f\x05\x48\x85\xc0",
			  branch_and_return[] = "\x74\x01\xc3";

	for (size_t back = 0; back <= min_u64(code->at, CLONE_GAP); back++) {
		if (code_has(code, code->at - back, call_and_test) &&
		    code_has(code, code->at - back + CLONE_GAP, branch_and_return))
			return true;
	}
	return false;
}

/* The child, in which %rax is zero, is on a new stack and returns nowhere. */
static const struct dwarf_op clone_return_address[] = {
	{DW_OP_breg0 + RAX, 0, 0}, {DW_OP_lit0, 0, 0},  {DW_OP_ne, 0, 0},
	{DW_OP_breg0 + RSP, 0, 0}, {DW_OP_deref, 0, 0}, {DW_OP_mul, 0, 0},
};

/* Recognizes PLT stubs, clone, and the prologue and return, where %rbp is still the caller's. */
static bool read_code(const struct code *code, struct rule *rule)
{
	static const char prologue[] = PUSH_RBP "\x48\x89\xe5", ret[] = "\xc3";
	unsigned pushes = 0;

	*rule = arch_x86_64.function_entry;
	if (code->in_plt)
		pushes = plt_pushes(code);
	else if (is_within_clone(code))
		rule->return_address =
			(struct cfi_location){.kind = CFI_EXPRESSION,
					      .operations = clone_return_address,
					      .operation_count = ARRAY_SIZE(clone_return_address)};
	else if (code->at > 0 && code_has(code, code->at - 1, prologue))
		pushes = 1;
	else if (!code_has(code, code->at, prologue) && !code_has(code, code->at, ret) &&
		 !code_has(code, code->at, ENDBR64 PUSH_RBP))
		return false;
	rule->cfa.offset += (int32_t)(8 * pushes);
	return true;
}

static const struct cfi_location frame_record[] = {SAVED_AT(RBP, -16)};

static const struct cfi_location signal_context[] = {
	SAVED_AT(R8, CONTEXT_SLOT(0)),   SAVED_AT(R9, CONTEXT_SLOT(1)),
	SAVED_AT(R10, CONTEXT_SLOT(2)),  SAVED_AT(R11, CONTEXT_SLOT(3)),
	SAVED_AT(R12, CONTEXT_SLOT(4)),  SAVED_AT(R13, CONTEXT_SLOT(5)),
	SAVED_AT(R14, CONTEXT_SLOT(6)),  SAVED_AT(R15, CONTEXT_SLOT(7)),
	SAVED_AT(RDI, CONTEXT_SLOT(8)),  SAVED_AT(RSI, CONTEXT_SLOT(9)),
	SAVED_AT(RBP, CONTEXT_SLOT(10)), SAVED_AT(RBX, CONTEXT_SLOT(11)),
	SAVED_AT(RDX, CONTEXT_SLOT(12)), SAVED_AT(RAX, CONTEXT_SLOT(13)),
	SAVED_AT(RCX, CONTEXT_SLOT(14)), SAVED_AT(RSP, CONTEXT_SLOT(15)),
};

const struct arch arch_x86_64 = {
	.register_count = RIP,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.link = NO_REGISTER,
	.perf_bits = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23},
	.perf_pc_bit = 8,
	.frame_record = {.cfa = REGISTER_PLUS(RBP, 16),
			 .return_address = SAVED_AT(RIP, -8),
			 .saved = frame_record,
			 .saved_count = ARRAY_SIZE(frame_record)},
	.function_entry = {.cfa = REGISTER_PLUS(RSP, 8), .return_address = SAVED_AT(RIP, -8)},
	.signal_context = {.cfa = REGISTER_PLUS(RSP, 0),
			   .return_address = SAVED_AT(RIP, CONTEXT_SLOT(16)),
			   .flags = RULE_SIGNAL,
			   .saved = signal_context,
			   .saved_count = ARRAY_SIZE(signal_context)},
	.starts_with_signal_context = starts_with_signal_context,
	.read_code = read_code,
};
