#include "elf/call_insn.h"

#include <elf.h>

#include "base/cursor.h"

/* A direct call, or opcode 0xff /2 with an operand of any length. */
static bool ends_in_x86_call(const uint8_t code[LONGEST_CALL])
{
	for (const uint8_t *at = code; at < code + LONGEST_CALL - 1; at++) {
		unsigned mode = at[1] >> 6, base = at[1] & 7, size = 2;

		if (at[0] != 0xff || (at[1] >> 3 & 7) != 2)
			continue;
		if (mode != 3 && base == 4 && at + 2 < code + LONGEST_CALL) {
			base = at[2] & 7;
			size++;
		}
		size += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
		if (at + size == code + LONGEST_CALL)
			return true;
	}
	return code[LONGEST_CALL - 5] == 0xe8;
}

/* bl, or blr with or without pointer authentication. */
static bool ends_in_arm64_call(const uint8_t code[LONGEST_CALL])
{
	struct cursor last =
		cursor_swapped(span_of(code + LONGEST_CALL - 4, 4), HOST_IS_BIG_ENDIAN);
	uint32_t word = cursor_u32(&last);

	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

bool call_insn_is_supported(unsigned elf_machine)
{
	return elf_machine == EM_X86_64 || elf_machine == EM_386 || elf_machine == EM_AARCH64;
}

bool call_insn_ends(unsigned elf_machine, const uint8_t code[LONGEST_CALL])
{
	return elf_machine == EM_AARCH64 ? ends_in_arm64_call(code) : ends_in_x86_call(code);
}
