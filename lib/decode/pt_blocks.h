/*
 * Basic blocks of x86 code, decoded once with libipt and then cached.
 *
 * A block runs up to and including the first instruction that can branch or write to the trace. It
 * does not depend on its address, so it is keyed by its bytes in the mapped file, and processes
 * that map one file share its blocks. Memory follows the distinct code that ran.
 */
#pragma once

#include "base/arena.h"
#include "decode/flow.h"
#include "decode/x86_branch.h"

#define RECENT_BLOCK_BITS 14

enum block_end {
	BLOCK_FALLS_THROUGH, /* it has reached the size limit, or the end of the code */
	BLOCK_PTWRITE,
	BLOCK_DIRECT,
	/* From here on, only the trace can say where the block leads. */
	BLOCK_CONDITIONAL,
	BLOCK_INDIRECT,
};

struct basic_block {
	const uint8_t *code;
	struct x86_branch branch; /* of the last instruction; no flags if that is no branch */
	enum block_end end;
	uint16_t count, size;
	uint16_t offsets[]; /* of each instruction, and then `size` */
};

/* Starts zeroed. */
struct pt_blocks {
	struct recent_block {
		uint64_t ip, tag;
		const struct basic_block *block;
	} recent[1 << RECENT_BLOCK_BITS];
	struct map by_code[3]; /* for 16, 32 and 64 bits */
	struct arena storage;
};

const struct basic_block *pt_blocks_decode(struct pt_blocks *blocks, const struct flow *flow,
					   uint64_t ip, unsigned bits);
void pt_blocks_free(struct pt_blocks *blocks);

/* The block at `ip` in the flow's process, or NULL if there is no valid code. */
static inline const struct basic_block *
pt_blocks_find(struct pt_blocks *blocks, const struct flow *flow, uint64_t ip, unsigned bits)
{
	uint64_t tag = flow->process ? flow->process->space.version << 8 | bits : 0;
	struct recent_block *recent =
		&blocks->recent[(ip ^ ip >> RECENT_BLOCK_BITS) % ARRAY_SIZE(blocks->recent)];

	if (unlikely(recent->ip != ip || recent->tag != tag))
		*recent = (struct recent_block){ip, tag, pt_blocks_decode(blocks, flow, ip, bits)};
	return recent->block;
}
