#include "sym/dwarf/fde_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/map.h"
#include "elf/section.h"

#define FORMAT_MASK 0x0f

struct eh_frame {
	Elf_Data *data;
	uint64_t address;
	bool swap, is_64_bit;
	struct map encodings; /* of the FDEs' addresses, plus one, by the offset of their CIE */
};

/* Reads the formats that linkers use for code addresses, and fails on any other. */
static uint64_t read_encoded(const struct eh_frame *section, struct cursor *bytes, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return section->is_64_bit ? cursor_u64(bytes) : cursor_u32(bytes);
	case DW_EH_PE_udata4:
		return cursor_u32(bytes);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(bytes);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(bytes);
	default:
		cursor_fail(bytes);
		return 0;
	}
}

/* Each letter of the augmentation string has its operands in the augmentation data, in order. */
static uint8_t address_encoding(const struct eh_frame *section, const Dwarf_CIE *cie)
{
	struct cursor bytes = cursor_swapped(
		span_of(cie->augmentation_data, cie->augmentation_data_size), section->swap);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R') {
			uint8_t encoding = cursor_u8(&bytes);

			return bytes.failed ? DW_EH_PE_omit : encoding;
		}
		if (*letter == 'P')
			(void)read_encoded(section, &bytes, cursor_u8(&bytes));
		else if (*letter == 'L')
			cursor_skip(&bytes, 1);
	}
	return DW_EH_PE_absptr;
}

static void add_fde(struct address_ranges *ranges, const struct eh_frame *section,
		    const Dwarf_FDE *fde)
{
	uint8_t encoding = (uint8_t)(map_get_number(&section->encodings, fde->CIE_pointer) - 1);
	struct cursor bytes =
		cursor_swapped(span_of(fde->start, (size_t)(fde->end - fde->start)), section->swap);
	uint64_t start = read_encoded(section, &bytes, encoding);
	uint64_t size = read_encoded(section, &bytes, encoding);

	if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
		start += section->address +
			 (uint64_t)(fde->start - (const uint8_t *)section->data->d_buf);
	else if (encoding & ~FORMAT_MASK)
		return;
	if (!section->is_64_bit)
		start = (uint32_t)start;
	if (!bytes.failed && start && start + size > start)
		address_ranges_add(ranges, start, start + size, NULL, 0);
}

void fde_ranges_read(struct address_ranges *ranges, Elf *elf)
{
	Elf_Scn *scn = elf_section_named(elf, ".eh_frame");
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	struct eh_frame section = {.data = scn ? elf_rawdata(scn, NULL) : NULL};
	GElf_Shdr header;
	Dwarf_CFI_Entry entry;

	if (!ident || !section.data || !section.data->d_buf || !gelf_getshdr(scn, &header))
		return;
	section.address = header.sh_addr;
	section.is_64_bit = ident[EI_CLASS] == ELFCLASS64;
	section.swap = (ident[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	for (Dwarf_Off at = 0, next; !dwarf_next_cfi(ident, section.data, true, at, &next, &entry);
	     at = next) {
		if (dwarf_cfi_cie_p(&entry))
			map_put_number(&section.encodings, at,
				       address_encoding(&section, &entry.cie) + 1U);
		else
			add_fde(ranges, &section, &entry.fde);
	}
	map_free(&section.encodings);
	address_ranges_sort(ranges);
	address_ranges_link(ranges);
}
