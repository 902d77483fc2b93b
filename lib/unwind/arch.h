/*
 * What the unwinder knows of the recorded processor. Nothing here depends on the host. Registers
 * have their DWARF numbers.
 */
#pragma once

#include "unwind/rule.h"

#define NO_REGISTER 0xff

/* The machine code around an address for which there is no call frame information. */
struct code {
	struct span section;
	size_t at;
	bool in_plt;
	bool has_plt_header; /* the section is .plt, which may start with the resolver stub */
};

struct arch {
	uint8_t register_count;
	uint8_t sp, fp;
	uint8_t pc;   /* if expressions can refer to it; else NO_REGISTER */
	uint8_t link; /* holds the return address after a call; or NO_REGISTER */
	/* The bit of each register in perf's masks, and that of the program counter. */
	uint8_t perf_bits[REGISTER_LIMIT];
	uint8_t perf_pc_bit;
	/* Possible widths of a user address, ending in 0. The bits above may hold a PAC. */
	uint8_t address_widths[6];

	/* Follows a frame record: the caller's frame pointer, and after it the return address. */
	struct rule frame_record;
	/* The record need not be at the top of its frame, so the caller's SP is a lower bound. */
	bool frame_record_is_anywhere;
	/* The rule at the first instruction of a function. */
	struct rule function_entry;
	/* Restores the registers that the kernel saved at SP before it ran a signal handler. */
	struct rule signal_context;
	bool (*starts_with_signal_context)(struct span stack);
	/* Derives a rule from the instructions. False if it does not recognize them. */
	bool (*read_code)(const struct code *code, struct rule *rule);
};

extern const struct arch arch_x86_64, arch_arm64;

/* clang-format off */
#define SAVED_AT(number, from_cfa) {.kind = CFI_SAVED, .target = (number), .offset = (from_cfa)}
#define REGISTER_PLUS(number, addend) {.kind = CFI_REGISTER, .base = (number), .offset = (addend)}
/* clang-format on */
