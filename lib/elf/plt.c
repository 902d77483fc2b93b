/*
 * Names for PLT stubs. Linkers differ in the stubs' sections, sizes and order, so each stub is
 * decoded to find the GOT slot that it jumps through, and takes the name of that slot's relocation.
 */
#include "base/map.h"
#include "base/text.h"
#include "elf/demangle.h"
#include "elf/symtab.h"

#ifndef R_AARCH64_IRELATIVE /* musl 1.2.3 lacks it */
#define R_AARCH64_IRELATIVE 1032
#endif

struct plt {
	struct symtab *table;
	const struct elf_file *file;
	struct map slots; /* a GOT slot's address to its relocation's symbol name */
	uint64_t got_start, got_end;
	uint64_t got_base; /* what position-independent i386 code keeps in %ebx */
};

static bool is_indirect(const struct elf_file *file, unsigned type)
{
	return (file->header.e_machine == EM_X86_64 && type == R_X86_64_IRELATIVE) ||
	       (file->header.e_machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE);
}

static bool read_relocation(Elf_Data *data, uint32_t section_type, int index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (section_type == SHT_RELA)
		return gelf_getrela(data, index, out);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*out = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
	return true;
}

/* An indirect function has no symbol in its relocation; objdump's name for it is *ABS*+ADDRESS. */
static const char *indirect_name(struct plt *plt, uint64_t resolver)
{
	struct buffer text = {0};

	text_format(&text, "*ABS*+0x%llx", (unsigned long long)resolver);

	const char *name = arena_copy(&plt->table->text, buffer_span(&text));

	buffer_free(&text);
	return name;
}

static void read_slots(struct plt *plt, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf *elf = plt->file->elf;
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header = {0};
	GElf_Rela relocation;
	GElf_Sym symbol;

	(void)gelf_getshdr(table, &table_header);
	for (int i = 0; read_relocation(relocations, header->sh_type, i, &relocation); i++) {
		int index = (int)GELF_R_SYM(relocation.r_info);

		if (relocation.r_offset - plt->got_start >= plt->got_end - plt->got_start)
			continue;
		if (is_indirect(plt->file, GELF_R_TYPE(relocation.r_info)))
			map_put(&plt->slots, relocation.r_offset,
				indirect_name(plt, (uint64_t)relocation.r_addend));
		else if (index && gelf_getsym(symbols, index, &symbol))
			map_put(&plt->slots, relocation.r_offset,
				elf_strptr(elf, table_header.sh_link, symbol.st_name));
	}
}

static void add_stub(struct plt *plt, uint64_t start, uint64_t size, uint64_t slot)
{
	const char *target = map_get(&plt->slots, slot);

	if (!target || !*target)
		return;

	struct span name = name_span(target);
	char *text = arena_alloc(&plt->table->text, name.size + sizeof(PLT_SUFFIX));

	memcpy(mempcpy(text, name.data, name.size), PLT_SUFFIX, sizeof(PLT_SUFFIX));
	symtab_add_stub(plt->table, start, size, text);
}

static bool skip_code(struct cursor *code, const char *bytes, size_t size)
{
	if (cursor_left(code) < size || memcmp(code->at, bytes, size) != 0)
		return false;
	cursor_skip(code, size);
	return true;
}

/* [endbr] [mov $index, %r11d or %ecx] [bnd] jmp *slot. Returns the slot, or 0. */
static uint64_t decode_x86(const struct plt *plt, struct span stub, uint64_t address)
{
	struct cursor code = cursor_swapped(stub, HOST_IS_BIG_ENDIAN);

	if (skip_code(&code, "\xf3\x0f\x1e", 3))
		cursor_skip(&code, 1);
	if (skip_code(&code, "\x41\xbb", 2) || skip_code(&code, "\xb9", 1))
		cursor_skip(&code, 4);
	(void)skip_code(&code, "\xf2", 1);
	if (skip_code(&code, "\xff\xa3", 2))
		return (uint32_t)(plt->got_base + cursor_u32(&code));
	if (!skip_code(&code, "\xff\x25", 2))
		return 0;

	uint32_t operand = cursor_u32(&code);

	if (plt->file->header.e_machine == EM_386)
		return operand;
	return address + (uint64_t)(code.at - stub.data) + (uint64_t)(int64_t)(int32_t)operand;
}

static void add_x86_stubs(struct plt *plt, struct span code, uint64_t address)
{
	static const uint8_t short_padding[] = {0x66, 0x90};
	/* Stubs that never bind lazily can be a bare jump and two bytes of padding. */
	bool short_stubs = code.size >= 8 && code.data[0] == 0xff &&
			   memcmp(code.data + 6, short_padding, sizeof(short_padding)) == 0;
	size_t size = short_stubs ? 8 : 16;

	for (size_t at = 0; at + size <= code.size; at += size)
		add_stub(plt, address + at, size,
			 decode_x86(plt, span_of(code.data + at, size), address + at));
}

#define ARM64_BTI_C 0xd503245f
#define IS_ARM64_ADRP_X16(word) (((word)&0x9f00001f) == 0x90000010)
#define IS_ARM64_LDR_X17(word) (((word)&0xffc003ff) == 0xf9400211)
#define ARM64_BR_X17 0xd61f0220

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; ...; br x17 */
static void add_arm64_stubs(struct plt *plt, struct span bytes, uint64_t address)
{
	struct cursor code = cursor_swapped(bytes, HOST_IS_BIG_ENDIAN);
	uint64_t start = 0, slot = 0;
	uint32_t previous = 0;

	for (; cursor_left(&code) >= 4; address += 4) {
		uint32_t word = cursor_u32(&code);

		if (IS_ARM64_ADRP_X16(word)) {
			uint32_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);

			start = previous == ARM64_BTI_C ? address - 4 : address;
			slot = (address & ~0xfffULL) +
			       (uint64_t)((int64_t)(int32_t)(pages << 11) * 2);
		} else if (IS_ARM64_LDR_X17(word) && IS_ARM64_ADRP_X16(previous)) {
			slot += (word >> 10 & 0xfff) * 8;
		} else if (word == ARM64_BR_X17 && slot) {
			add_stub(plt, start, address + 4 - start, slot);
			slot = 0;
		}
		previous = word;
	}
}

static void find_got(struct plt *plt)
{
	static const char *const names[] = {".got", ".got.plt"};
	GElf_Shdr header;

	plt->got_start = UINT64_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!gelf_getshdr(elf_section_named(plt->file->elf, names[i]), &header))
			continue;
		plt->got_base = header.sh_addr;
		plt->got_start = min_u64(plt->got_start, header.sh_addr);
		plt->got_end = max_u64(plt->got_end, header.sh_addr + header.sh_size);
	}
}

void symtab_add_plt(struct symtab *table, const struct elf_file *file)
{
	static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
	struct plt plt = {.table = table, .file = file};
	unsigned machine = file->header.e_machine;
	GElf_Shdr header;

	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return;
	find_got(&plt);
	if (!plt.got_end)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			read_slots(&plt, section, &header);
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		Elf_Scn *section = elf_section_named(file->elf, names[i]);

		if (!gelf_getshdr(section, &header))
			continue;
		if (machine == EM_AARCH64)
			add_arm64_stubs(&plt, elf_section_bytes(section), header.sh_addr);
		else
			add_x86_stubs(&plt, elf_section_bytes(section), header.sh_addr);
	}
	map_free(&plt.slots);
}
