#include "disasm/disasm.h"

#include <elf.h>
#include <endian.h>
#include <stdio.h>

#include "disasm/decoders.h"

const char *disasm_load(unsigned machine)
{
	static const char *problems[2];
	static bool tried[2];
	bool is_arm64 = machine == EM_AARCH64;

	if (!is_arm64 && machine != EM_X86_64 && machine != EM_386)
		return "only x86 and arm64 code can be disassembled";
	if (!tried[is_arm64]) {
		static char texts[2][256];
		const char *problem = is_arm64 ? arm64_load() : x86_load();

		if (problem) {
			(void)snprintf(texts[is_arm64], sizeof(*texts), "%s code needs %s: %s",
				       is_arm64 ? "arm64" : "x86", is_arm64 ? "Capstone" : "Zydis",
				       problem);
			problems[is_arm64] = texts[is_arm64];
		}
		tried[is_arm64] = true;
	}
	return problems[is_arm64];
}

void disasm_decode(unsigned machine, struct span code, uint64_t address,
		   struct instruction *instruction)
{
	*instruction = (struct instruction){0};
	if (machine == EM_AARCH64 ? arm64_decode(code, address, instruction)
				  : x86_decode(machine == EM_X86_64, code, address, instruction))
		return;
	instruction->size = machine == EM_AARCH64 && code.size >= 4 ? 4 : 1;
	if (instruction->size == 4)
		(void)snprintf(instruction->text, sizeof(instruction->text), ".inst 0x%08x",
			       le32toh(load_u32(code.data)));
	else
		(void)snprintf(instruction->text, sizeof(instruction->text), ".byte 0x%02x",
			       *code.data);
}
