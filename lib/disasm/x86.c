#include "disasm/decoders.h"

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>
#include <stdio.h>

#include "base/library.h"

static ZydisDecoder decoders[2]; /* for 32 and 64 bits */
static ZydisFormatter formatter;
static __typeof__(ZydisDecoderDecodeFull) *decode;
static __typeof__(ZydisFormatterFormatInstruction) *format;

const char *x86_load(void)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} style[] = {
		{ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false},
		{ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true},
		{ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
		{ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED},
		{ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
		{ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
	};
	char library[32];

	/* Its structures change with the minor version, which is therefore part of the soname. */
	(void)snprintf(library, sizeof(library), "libZydis.so.%u.%u",
		       ZYDIS_VERSION_MAJOR(ZYDIS_VERSION), ZYDIS_VERSION_MINOR(ZYDIS_VERSION));

	__auto_type init_decoder = LIBRARY_FUNCTION(library, ZydisDecoderInit);
	__auto_type init_formatter = LIBRARY_FUNCTION(library, ZydisFormatterInit);
	__auto_type set = LIBRARY_FUNCTION(library, ZydisFormatterSetProperty);

	decode = LIBRARY_FUNCTION(library, ZydisDecoderDecodeFull);
	format = LIBRARY_FUNCTION(library, ZydisFormatterFormatInstruction);
	if (!init_decoder || !init_formatter || !set || !decode || !format)
		return library_error();
	(void)init_decoder(&decoders[0], ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	(void)init_decoder(&decoders[1], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	(void)init_formatter(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(style); i++)
		(void)set(&formatter, style[i].property, style[i].value);
	return NULL;
}

/* AT&T syntax marks the operand of an indirect jump or call with a star, which Zydis leaves out. */
static void mark_indirect(struct instruction *instruction)
{
	char *operand = strpbrk(instruction->text, "%(-0");

	if (operand && !strchr(instruction->text, '*')) {
		memmove(operand + 1, operand, strlen(operand) + 1);
		*operand = '*';
	}
}

bool x86_decode(bool is_64_bit, struct span code, uint64_t address, struct instruction *instruction)
{
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	if (!ZYAN_SUCCESS(decode(&decoders[is_64_bit], code.data, code.size, &decoded, operands)) ||
	    !ZYAN_SUCCESS(format(&formatter, &decoded, operands, decoded.operand_count_visible,
				 instruction->text, sizeof(instruction->text) - 1, address, NULL)))
		return false;
	instruction->size = decoded.length;
	for (size_t i = 0; i < decoded.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
			instruction->target = address + decoded.length + operand->imm.value.u;
			instruction->is_branch = true;
			instruction->is_call = decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
		} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			   operand->mem.base == ZYDIS_REGISTER_RIP) {
			instruction->target =
				address + decoded.length + (uint64_t)operand->mem.disp.value;
		}
	}
	if (!instruction->is_branch &&
	    (decoded.mnemonic == ZYDIS_MNEMONIC_JMP || decoded.mnemonic == ZYDIS_MNEMONIC_CALL))
		mark_indirect(instruction);
	return true;
}
#else
const char *x86_load(void)
{
	return "this build was made without it";
}

bool x86_decode(bool is_64_bit, struct span code, uint64_t address, struct instruction *instruction)
{
	(void)is_64_bit, (void)code, (void)address, (void)instruction;
	return false;
}
#endif
