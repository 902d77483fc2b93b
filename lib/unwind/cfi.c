#include "unwind/cfi.h"

#include <dwarf.h>

#include "elf/section.h"

/* A rule being made, with room for what it points to. */
struct draft {
	struct rule rule;
	struct location saved[REGISTER_LIMIT];
	struct operation operations[4 * EXPRESSION_LIMIT];
	size_t operation_count;
};

static bool fits_offset(Dwarf_Word value)
{
	return (int64_t)value == (int32_t)value;
}

/* libdw states a jump in bytes from the end of its three-byte operation. */
static uint64_t jump_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *jump)
{
	Dwarf_Word target = jump->offset + 3 + (Dwarf_Word)(int16_t)jump->number;

	for (size_t i = count; i-- > 0;) {
		if (ops[i].offset == target)
			return i;
	}
	return count;
}

static struct location expression(struct draft *draft, enum location_kind kind, const Dwarf_Op *ops,
				  size_t count)
{
	struct operation *operations = draft->operations + draft->operation_count;

	/* An empty expression fails when it is needed, where "undefined" would end the stack. */
	if (count >
	    min_u64(EXPRESSION_LIMIT, ARRAY_SIZE(draft->operations) - draft->operation_count))
		count = 0;
	for (size_t i = 0; i < count; i++) {
		operations[i] = (struct operation){ops[i].atom, ops[i].number, ops[i].number2};
		if (ops[i].atom == DW_OP_skip || ops[i].atom == DW_OP_bra)
			operations[i].first = jump_target(ops, count, &ops[i]);
	}
	draft->operation_count += count;
	return (struct location){
		.kind = kind, .operation_count = (uint8_t)count, .operations = operations};
}

static struct location cfa_location(struct draft *draft, const Dwarf_Op *ops, size_t count)
{
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < REGISTER_LIMIT &&
	    fits_offset(ops->number2))
		return (struct location)REGISTER_PLUS((uint8_t)ops->number, (int32_t)ops->number2);
	return expression(draft, LOCATION_EXPRESSION, ops, count);
}

static struct location register_location(struct draft *draft, const Dwarf_Op *ops, size_t count)
{
	if (count == 1 && ops->atom == DW_OP_regx && ops->number < REGISTER_LIMIT)
		return (struct location)REGISTER_PLUS((uint8_t)ops->number, 0);
	if (count == 1 && ops->atom == DW_OP_call_frame_cfa)
		return (struct location)SAVED_AT(0, 0);
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
	    fits_offset(ops[1].number))
		return (struct location)SAVED_AT(0, (int32_t)ops[1].number);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return expression(draft, LOCATION_EXPRESSION, ops, count - 1);
	return expression(draft, LOCATION_SAVED_AT_EXPRESSION, ops, count);
}

static bool is_cfa_itself(const Dwarf_Op *ops, size_t count)
{
	return count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
	       ops[1].atom == DW_OP_stack_value;
}

/* "Undefined" is taken for "unchanged": it is libdw's default even for %rbx, which is preserved. */
static void add_saved_registers(struct draft *draft, Dwarf_Frame *frame, const struct arch *arch)
{
	for (unsigned number = 0; number < arch->register_count; number++) {
		Dwarf_Op room[3], *ops;
		size_t count;

		if (dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0 || !count ||
		    (number == arch->sp && is_cfa_itself(ops, count)))
			continue;

		struct location *saved = &draft->saved[draft->rule.saved_count++];

		*saved = register_location(draft, ops, count);
		saved->target = (uint8_t)number;
	}
	draft->rule.saved = draft->saved;
}

static bool reduce_frame(struct draft *draft, Dwarf_Frame *frame, const struct arch *arch)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	bool is_signal = false;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	if (return_register < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0)
		return false;
	draft->rule = (struct rule){.cfa = cfa_location(draft, ops, count),
				    .flags = is_signal ? RULE_SIGNAL : 0};
	if (dwarf_frame_register(frame, return_register, room, &ops, &count) != 0)
		return false;
	if (count)
		draft->rule.return_address = register_location(draft, ops, count);
	else if (!ops && return_register < REGISTER_LIMIT)
		draft->rule.return_address =
			(struct location)REGISTER_PLUS((uint8_t)return_register, 0);
	add_saved_registers(draft, frame, arch);
	return true;
}

static bool from_table(struct draft *draft, Dwarf_CFI *table, const struct arch *arch,
		       uint64_t address)
{
	Dwarf_Frame *frame;

	if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
		return false;

	bool reduced = reduce_frame(draft, frame, arch);

	free(frame);
	return reduced;
}

static bool find_code(Elf *elf, uint64_t offset, struct code *code)
{
	GElf_Shdr header;
	struct span section = elf_code_section(elf, offset, &header);

	if (!section.size)
		return false;

	const char *name = elf_section_name(elf, &header);

	*code = (struct code){.section = section,
			      .at = offset - header.sh_offset,
			      .in_plt = !strncmp(name, ".plt", 4) || !strcmp(name, ".iplt"),
			      .has_plt_header = !strcmp(name, ".plt")};
	return true;
}

static bool from_code(struct draft *draft, const struct code *code, const struct arch *arch)
{
	if (!arch->read_code(code, &draft->rule))
		return false;
	draft->rule.flags |= RULE_AT_START;
	return true;
}

static bool draft_rule(struct draft *draft, struct cfi *cfi, struct object *object,
		       const struct arch *arch, uint64_t offset)
{
	Elf *elf = object_elf(object);
	struct code code = {0};
	uint64_t address;

	if (!object_link_address(object, offset, &address))
		return false;
	if (!cfi->opened && elf)
		cfi->eh_frame = dwarf_getcfi_elf(elf);
	cfi->opened = true;
	if (elf && from_table(draft, cfi->eh_frame, arch, address))
		return true;

	bool has_code = elf && find_code(elf, offset, &code);
	/* Debug information is dear to load, and never covers stubs. */
	Dwarf *dwarf = code.in_plt ? NULL : object_dwarf(object);

	return (dwarf && from_table(draft, dwarf_getcfi(dwarf), arch, address)) ||
	       (has_code && from_code(draft, &code, arch));
}

void cfi_compile(struct cfi *cfi, struct object *object, const struct arch *arch, uint64_t offset,
		 struct buffer *out)
{
	struct draft draft;

	draft.operation_count = 0;
	if (!draft_rule(&draft, cfi, object, arch, offset))
		draft.rule = (struct rule){.flags = RULE_ABSENT};
	rule_encode(&draft.rule, out);
}

void cfi_free(struct cfi *cfi)
{
	if (cfi->eh_frame)
		dwarf_cfi_end(cfi->eh_frame);
}
