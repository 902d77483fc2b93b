#include "elf/code_extent.h"

#include <elf.h>

struct instruction {
	int64_t target; /* of a conditional branch, from the instruction's end */
	bool is_last;   /* control may not pass to the next */
};

/*
 * What follows each x86-64 opcode, from the opcode maps in Intel's manual. A capital letter is a
 * ModRM byte before what the small one stands for.
 *
 *   n nothing      b a byte      z 2 or 4 bytes     v 2, 4 or 8 bytes     p it is a prefix
 *   j, l a conditional branch, with 1 or 4 bytes    t, u as b and z, but only for TEST
 *   r, s, c no next instruction, with 0, 1 or 4 bytes                     - unknown
 */
static const char one_byte_opcodes[] = /* clang-format off */
	"NNNNbz--NNNNbz--" "NNNNbz--NNNNbz--" "NNNNbzp-NNNNbzp-" "NNNNbzp-NNNNbzp-"
	"pppppppppppppppp" "nnnnnnnnnnnnnnnn" "---Nppp-zZbBnnnn" "jjjjjjjjjjjjjjjj"
	"BZ-BNNNNNNNNNNN-" "nnnnnnnnnn-nnnnn" "----nnnnbznnnnnn" "bbbbbbbbvvvvvvvv"
	"BB-r--BZ-n---b--" "NNNN---nNNNNNNNN" "jjjj----cc-s----" "p-pprnTUnnnnnnNN";
static const char two_byte_opcodes[] =
	"-----n-----r-N--" "NNNNNNNNNNNNNNNN" "--------NNNNNNNN" "-n--------------"
	"NNNNNNNNNNNNNNNN" "NNNNNNNNNNNNNNNN" "NNNNNNNNNNNNNNNN" "BBBBNNNn----NNNN"
	"llllllllllllllll" "NNNNNNNNNNNNNNNN" "--nNBN-----NBNNN" "NN-N--NNN-BNNNNN"
	"NNBNBBBNnnnnnnnn" "NNNNNNNNNNNNNNNN" "NNNNNNNNNNNNNNNN" "NNNNNNNNNNNNNNN-";
/* clang-format on */

/* Returns the ModRM byte's middle field, which extends some opcodes. */
static unsigned skip_x86_operand(struct cursor *code)
{
	unsigned modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;

	if (mode != 3 && base == 4)
		base = cursor_u8(code) & 7;
	cursor_skip(code, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
	return modrm >> 3 & 7;
}

static struct instruction decode_x86_64(struct cursor *code)
{
	unsigned opcode = cursor_u8(code), word = 4, wide = 0, extension = 0;

	for (; one_byte_opcodes[opcode] == 'p'; opcode = cursor_u8(code)) {
		word = opcode == 0x66 ? 2 : word;
		wide = (opcode & 0xf8) == 0x48;
	}

	int form = opcode == 0x0f ? two_byte_opcodes[cursor_u8(code)] : one_byte_opcodes[opcode];

	if (form >= 'A' && form <= 'Z') {
		extension = skip_x86_operand(code);
		form += 'a' - 'A';
	}
	if (form == 't' || form == 'u')
		form = extension > 1 ? 'n' : form == 't' ? 'b' : 'z';
	switch (form) {
	case 'j':
		return (struct instruction){.target = (int8_t)cursor_u8(code)};
	case 'l':
		return (struct instruction){.target = (int32_t)cursor_u32(code)};
	case 'b':
	case 's':
		cursor_skip(code, 1);
		break;
	case 'c':
		cursor_skip(code, 4);
		break;
	case 'z':
	case 'v':
		cursor_skip(code, !wide ? word : form == 'v' ? 8 : 4);
		break;
	case '-':
		cursor_fail(code);
		break;
	default:
		break;
	}
	/* Opcode 0xff also stands for indirect calls and jumps. */
	return (struct instruction){.is_last =
					    strchr("rsc", form) ||
					    (opcode == 0xff && extension >= 2 && extension <= 5)};
}

static struct instruction decode_arm64(struct cursor *code)
{
	uint32_t word = cursor_u32(code);

	if ((word & 0xff000000) == 0x54000000 ||
	    (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
		return (struct instruction){.target =
						    (int64_t)((int32_t)(word << 8) >> 13) * 4 - 4};
	if ((word & 0x7e000000) == 0x36000000) /* tbz */
		return (struct instruction){.target =
						    (int64_t)((int32_t)(word << 13) >> 18) * 4 - 4};
	/* b and bl; br, blr and ret; brk; udf */
	return (struct instruction){.is_last = (word & 0x7c000000) == 0x14000000 ||
					       (word & 0xfe000000) == 0xd6000000 ||
					       (word & 0xffe00000) == 0xd4200000 || word < 0x10000};
}

size_t code_extent(unsigned elf_machine, struct span code)
{
	struct cursor rest = cursor_swapped(code, HOST_IS_BIG_ENDIAN);
	uint64_t size = 0, furthest_target = 0;

	while (cursor_left(&rest) && (elf_machine == EM_X86_64 || elf_machine == EM_AARCH64)) {
		struct instruction next =
			elf_machine == EM_X86_64 ? decode_x86_64(&rest) : decode_arm64(&rest);

		if (rest.failed)
			break;
		size = code.size - cursor_left(&rest);
		if (next.target > 0 && size + (uint64_t)next.target < code.size)
			furthest_target = max_u64(furthest_target, size + (uint64_t)next.target);
		if (next.is_last && size > furthest_target)
			break;
	}
	return size;
}
