#include "disasm/decoders.h"

#ifdef HAVE_CAPSTONE
#include <capstone.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/library.h"

static csh handle;
static cs_insn *decoded;
static __typeof__(cs_disasm_iter) *decode;

const char *arm64_load(void)
{
	char library[32];

	(void)snprintf(library, sizeof(library), "libcapstone.so.%d", CS_API_MAJOR);

	__auto_type open_decoder = LIBRARY_FUNCTION(library, cs_open);
	__auto_type allocate = LIBRARY_FUNCTION(library, cs_malloc);

	decode = LIBRARY_FUNCTION(library, cs_disasm_iter);
	if (!open_decoder || !allocate || !decode)
		return library_error();
	if (open_decoder(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) != CS_ERR_OK ||
	    !(decoded = allocate(handle)))
		return "the library was built without arm64";
	return NULL;
}

static bool is_direct_branch(unsigned id)
{
	return id == ARM64_INS_B || id == ARM64_INS_BL || id == ARM64_INS_CBZ ||
	       id == ARM64_INS_CBNZ || id == ARM64_INS_TBZ || id == ARM64_INS_TBNZ;
}

bool arm64_decode(struct span code, uint64_t address, struct instruction *instruction)
{
	if (!decode(handle, &code.data, &code.size, &address, decoded))
		return false;

	const char *last_number = strrchr(decoded->op_str, '#');

	instruction->size = (uint8_t)decoded->size;
	instruction->is_branch = last_number && is_direct_branch(decoded->id);
	instruction->is_call = decoded->id == ARM64_INS_BL;
	if (instruction->is_branch)
		instruction->target = strtoull(last_number + 1, NULL, 0);
	(void)snprintf(instruction->text, sizeof(instruction->text), "%s%s%s", decoded->mnemonic,
		       *decoded->op_str ? " " : "", decoded->op_str);
	return true;
}
#else
const char *arm64_load(void)
{
	return "this build was made without it";
}

bool arm64_decode(struct span code, uint64_t address, struct instruction *instruction)
{
	(void)code, (void)address, (void)instruction;
	return false;
}
#endif
