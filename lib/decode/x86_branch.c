#include "decode/x86_branch.h"

#include "decode/flow.h"

struct encoding {
	struct cursor bytes;
	bool short_operand, short_address; /* 16 bits */
};

/* Returns the first byte of the opcode. */
static uint8_t read_prefixes(struct encoding *insn, unsigned bits)
{
	static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0xf0, 0xf2, 0xf3};

	insn->short_operand = insn->short_address = bits == 16;
	for (;;) {
		uint8_t byte = cursor_u8(&insn->bytes);

		if (byte == 0x66)
			insn->short_operand = bits == 32;
		else if (byte == 0x67)
			insn->short_address = bits == 32;
		else if (!memchr(legacy, byte, sizeof(legacy)) && !(bits == 64 && byte >> 4 == 4))
			return byte;
	}
}

static void read_displacement(struct encoding *insn, unsigned size, struct x86_branch *branch)
{
	struct cursor bytes = cursor_swapped(cursor_bytes(&insn->bytes, size), HOST_IS_BIG_ENDIAN);

	branch->is_relative = true;
	branch->displacement = size == 1   ? (int8_t)cursor_u8(&bytes)
			       : size == 2 ? (int16_t)cursor_u16(&bytes)
					   : (int32_t)cursor_u32(&bytes);
}

/* Opcode ff, whose ModR/M byte selects the operation. */
static uint32_t read_indirect(struct encoding *insn, struct x86_branch *branch)
{
	uint8_t modrm = cursor_u8(&insn->bytes), mod = modrm >> 6, operation = modrm >> 3 & 7;
	uint8_t base = modrm & 7;

	if (mod != 3 && base == 4 && !insn->short_address)
		base = cursor_u8(&insn->bytes) & 7;
	if (mod == 1)
		cursor_skip(&insn->bytes, 1);
	else if (mod == 2 || (mod == 0 && base == (insn->short_address ? 6 : 5)))
		cursor_skip(&insn->bytes, insn->short_address ? 2 : 4);
	branch->is_near = operation == 2;
	if (operation == 2 || operation == 3)
		return FLOW_CALL;
	return operation == 4 || operation == 5 ? FLOW_JUMP : 0;
}

static uint32_t read_two_byte(struct encoding *insn, struct x86_branch *branch)
{
	uint8_t opcode = cursor_u8(&insn->bytes);

	switch (opcode) {
	case 0x80 ... 0x8f:
		read_displacement(insn, insn->short_operand ? 2 : 4, branch);
		return FLOW_CONDITIONAL;
	case 0x05: /* syscall, sysenter */
	case 0x34:
		return FLOW_SYSCALL;
	case 0x07: /* sysret, sysexit */
	case 0x35:
		return FLOW_RETURN | BRANCH_FLAG_SYSCALLRET;
	case 0x01: /* vmlaunch, vmresume */
		return (cursor_u8(&insn->bytes) | 1) == 0xc3 ? FLOW_CALL | BRANCH_FLAG_VMENTRY : 0;
	default:
		return 0;
	}
}

static uint32_t read_opcode(struct encoding *insn, unsigned bits, struct x86_branch *branch)
{
	uint8_t opcode = read_prefixes(insn, bits);
	unsigned word = insn->short_operand ? 2 : 4;

	switch (opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3: /* loop, jcxz */
		read_displacement(insn, 1, branch);
		return FLOW_CONDITIONAL;
	case 0xe8:
		read_displacement(insn, word, branch);
		branch->is_near = true;
		return FLOW_CALL;
	case 0xe9:
	case 0xeb:
		read_displacement(insn, opcode == 0xe9 ? word : 1, branch);
		return FLOW_JUMP;
	case 0x9a: /* far, to an address in the instruction */
	case 0xea:
		cursor_skip(&insn->bytes, word + 2);
		return opcode == 0x9a ? FLOW_CALL : FLOW_JUMP;
	case 0xc2:
	case 0xc3:
	case 0xca:
	case 0xcb:
		cursor_skip(&insn->bytes, opcode & 1 ? 0 : 2);
		branch->is_near = opcode <= 0xc3;
		return FLOW_RETURN;
	case 0xcc ... 0xce: /* int3, int, into, int1 */
	case 0xf1:
		cursor_skip(&insn->bytes, opcode == 0xcd);
		return FLOW_CALL | BRANCH_FLAG_INTERRUPT;
	case 0xcf:
		return FLOW_RETURN | BRANCH_FLAG_INTERRUPT;
	case 0xff:
		return read_indirect(insn, branch);
	case 0x0f:
		return read_two_byte(insn, branch);
	default:
		return 0;
	}
}

bool x86_branch_parse(struct span code, unsigned bits, struct x86_branch *branch)
{
	size_t available = min_u64(code.size, LONGEST_INSN);
	struct encoding insn = {.bytes = cursor_over(span_of(code.data, available))};

	*branch = (struct x86_branch){0};
	branch->flags = read_opcode(&insn, bits, branch);
	branch->size = (uint8_t)(available - cursor_left(&insn.bytes));
	return branch->flags && !insn.bytes.failed;
}
