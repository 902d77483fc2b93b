#include "unwind/cfi.h"

#include <dwarf.h>

#include "elf/call_insn.h"

/* A rule under construction, with storage for its locations and expressions. */
struct rule_builder {
	struct rule rule;
	struct cfi_location saved[REGISTER_LIMIT];
	struct dwarf_op operations[4 * EXPRESSION_LIMIT];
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

static struct cfi_location expression(struct rule_builder *builder, enum cfi_location_kind kind,
				      const Dwarf_Op *ops, size_t count)
{
	struct dwarf_op *operations = builder->operations + builder->operation_count;

	/* If too long, it becomes empty and fails when used; "undefined" would end the stack. */
	if (count >
	    min_u64(EXPRESSION_LIMIT, ARRAY_SIZE(builder->operations) - builder->operation_count))
		count = 0;
	for (size_t i = 0; i < count; i++) {
		operations[i] = (struct dwarf_op){ops[i].atom, ops[i].number, ops[i].number2};
		if (ops[i].atom == DW_OP_skip || ops[i].atom == DW_OP_bra)
			operations[i].first = jump_target(ops, count, &ops[i]);
	}
	builder->operation_count += count;
	return (struct cfi_location){
		.kind = kind, .operation_count = (uint8_t)count, .operations = operations};
}

static struct cfi_location cfa_location(struct rule_builder *builder, const Dwarf_Op *ops,
					size_t count)
{
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < REGISTER_LIMIT &&
	    fits_offset(ops->number2))
		return (struct cfi_location)REGISTER_PLUS((uint8_t)ops->number,
							  (int32_t)ops->number2);
	return expression(builder, CFI_EXPRESSION, ops, count);
}

static struct cfi_location register_location(struct rule_builder *builder, const Dwarf_Op *ops,
					     size_t count)
{
	if (count == 1 && ops->atom == DW_OP_regx && ops->number < REGISTER_LIMIT)
		return (struct cfi_location)REGISTER_PLUS((uint8_t)ops->number, 0);
	if (count == 1 && ops->atom == DW_OP_call_frame_cfa)
		return (struct cfi_location)SAVED_AT(0, 0);
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
	    fits_offset(ops[1].number))
		return (struct cfi_location)SAVED_AT(0, (int32_t)ops[1].number);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return expression(builder, CFI_EXPRESSION, ops, count - 1);
	return expression(builder, CFI_SAVED_AT_EXPRESSION, ops, count);
}

static bool is_cfa_itself(const Dwarf_Op *ops, size_t count)
{
	return count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
	       ops[1].atom == DW_OP_stack_value;
}

/* "Undefined" is treated as "unchanged", as libdw reports it even for the preserved %rbx. */
static void add_saved_registers(struct rule_builder *builder, Dwarf_Frame *frame,
				const struct arch *arch)
{
	for (unsigned number = 0; number < arch->register_count; number++) {
		Dwarf_Op room[3], *ops;
		size_t count;

		if (dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0 || !count ||
		    (number == arch->sp && is_cfa_itself(ops, count)))
			continue;

		struct cfi_location *saved = &builder->saved[builder->rule.saved_count++];

		*saved = register_location(builder, ops, count);
		saved->target = (uint8_t)number;
	}
	builder->rule.saved = builder->saved;
}

static bool convert_frame(struct rule_builder *builder, Dwarf_Frame *frame, const struct arch *arch)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	bool is_signal = false;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	if (return_register < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0)
		return false;
	builder->rule = (struct rule){.cfa = cfa_location(builder, ops, count),
				      .flags = is_signal ? RULE_SIGNAL : 0};
	if (dwarf_frame_register(frame, return_register, room, &ops, &count) != 0)
		return false;
	if (count)
		builder->rule.return_address = register_location(builder, ops, count);
	else if (!ops && return_register < REGISTER_LIMIT)
		builder->rule.return_address =
			(struct cfi_location)REGISTER_PLUS((uint8_t)return_register, 0);
	add_saved_registers(builder, frame, arch);
	return true;
}

static bool from_table(struct rule_builder *builder, Dwarf_CFI *table, const struct arch *arch,
		       uint64_t address)
{
	Dwarf_Frame *frame;

	if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
		return false;

	bool converted = convert_frame(builder, frame, arch);

	free(frame);
	return converted;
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

/*
 * libdw overlooks a search table whose section follows .eh_frame, as BOLT's and gold's do, and then
 * reads every FDE. While .eh_frame has no name, it finds both through PT_GNU_EH_FRAME instead.
 */
static Dwarf_CFI *open_eh_frame(Elf *elf)
{
	Elf_Scn *frames = elf_section_named(elf, ".eh_frame");
	Elf_Scn *table = elf_section_named(elf, ".eh_frame_hdr");
	GElf_Shdr named, nameless, table_header;
	Dwarf_CFI *cfi = NULL;

	if (gelf_getshdr(frames, &named) && gelf_getshdr(table, &table_header) &&
	    elf_ndxscn(table) > elf_ndxscn(frames) &&
	    table_header.sh_addr - table_header.sh_offset == named.sh_addr - named.sh_offset) {
		nameless = named;
		nameless.sh_name = 0;
		(void)gelf_update_shdr(frames, &nameless);
		cfi = dwarf_getcfi_elf(elf);
		(void)gelf_update_shdr(frames, &named);
	}
	return cfi ?: dwarf_getcfi_elf(elf);
}

static bool build_rule(struct rule_builder *builder, struct cfi *cfi, struct object *object,
		       const struct arch *arch, uint64_t offset)
{
	Elf *elf = object_elf(object);
	struct code code = {0};
	uint64_t address;

	if (!object_link_address(object, offset, &address))
		return false;
	if (!cfi->opened && elf)
		cfi->eh_frame = open_eh_frame(elf);
	cfi->opened = true;
	if (elf && from_table(builder, cfi->eh_frame, arch, address))
		return true;

	bool has_code = elf && find_code(elf, offset, &code);

	/* .debug_frame never covers PLT stubs, and may have to be fetched. */
	if (!code.in_plt && from_table(builder, object_debug_frame(object), arch, address))
		return true;
	if (!has_code || !arch->read_code(&code, &builder->rule))
		return false;
	builder->rule.flags |= RULE_AT_START;
	return true;
}

static bool follows_no_call(struct object *object, uint64_t offset)
{
	Elf *elf = object_elf(object);
	unsigned machine = object->main->header.e_machine;
	struct code code;

	return elf && call_insn_is_supported(machine) && find_code(elf, offset, &code) &&
	       code.at >= LONGEST_CALL &&
	       !call_insn_ends(machine, code.section.data + code.at - LONGEST_CALL);
}

void cfi_compile(struct cfi *cfi, struct object *object, const struct arch *arch, uint64_t offset,
		 struct buffer *out)
{
	struct rule_builder builder;

	builder.operation_count = 0;
	if (offset & CFI_RETURN_SITE)
		builder.rule = (struct rule){
			.flags = follows_no_call(object, offset & ~CFI_RETURN_SITE) ? 0
										    : RULE_ABSENT};
	else if (!build_rule(&builder, cfi, object, arch, offset))
		builder.rule = (struct rule){.flags = RULE_ABSENT};
	rule_encode(&builder.rule, out);
}

/* libdw reads tables only from an ELF file, so this makes one in which the code is at address 0. */
static void put_elf_file(struct buffer *out, struct span eh_frame, uint64_t address,
			 const struct arch *arch)
{
	const struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
		char names[16];
	} start = {
		.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
				       HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
			   .e_type = ET_DYN,
			   .e_machine = arch == &arch_arm64 ? EM_AARCH64 : EM_X86_64,
			   .e_version = EV_CURRENT,
			   .e_shoff = sizeof(start.header),
			   .e_ehsize = sizeof(start.header),
			   .e_shentsize = sizeof(Elf64_Shdr),
			   .e_shnum = ARRAY_SIZE(start.sections),
			   .e_shstrndx = 1},
		.sections = {[1] = {.sh_type = SHT_STRTAB,
				    .sh_offset = sizeof(start) - sizeof(start.names),
				    .sh_size = sizeof(start.names)},
			     [2] = {.sh_name = 1,
				    .sh_type = SHT_PROGBITS,
				    .sh_addr = address,
				    .sh_offset = sizeof(start),
				    .sh_size = eh_frame.size}},
		.names = "\0.eh_frame"};

	buffer_put(out, &start, sizeof(start));
	buffer_put_span(out, eh_frame);
}

void cfi_compile_jit(struct span eh_frame, uint64_t size, const struct arch *arch, uint64_t offset,
		     struct buffer *out)
{
	struct rule_builder builder;
	struct buffer file = {0};

	put_elf_file(&file, eh_frame, (size + 7) / 8 * 8, arch);
	(void)elf_version(EV_CURRENT);

	Elf *elf = elf_memory((char *)file.data, file.size);
	struct cfi cfi = {.eh_frame = dwarf_getcfi_elf(elf)};

	builder.operation_count = 0;
	if (from_table(&builder, cfi.eh_frame, arch, offset))
		rule_encode(&builder.rule, out);
	cfi_free(&cfi);
	(void)elf_end(elf);
	buffer_free(&file);
}

void cfi_free(struct cfi *cfi)
{
	if (cfi->eh_frame)
		dwarf_cfi_end(cfi->eh_frame);
}
