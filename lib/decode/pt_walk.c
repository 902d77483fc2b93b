#include "decode/pt_walk.h"

/* Finds a cycle of direct branches, by Brent's method. It starts zeroed. */
struct loop_check {
	uint64_t steps, saved_ip;
};

void pt_walk_start(struct pt_walk *walk, uint64_t ip)
{
	walk->ip = ip;
	walk->has_ip = true;
	walk->lacks_code = false;
	walk->tnt_count = 0;
	flow_begin(&walk->flow, ip);
}

void pt_walk_lose(struct pt_walk *walk)
{
	walk->has_ip = walk->lacks_code = false;
	walk->tnt_count = walk->return_count = 0;
	flow_gap(&walk->flow);
}

void pt_walk_fail(struct pt_walk *walk, enum trace_error_code code)
{
	flow_error(&walk->flow, code, walk->has_ip ? walk->ip : 0);
	pt_walk_lose(walk);
	walk->lacks_code = code == TRACE_ERROR_NO_CODE;
}

/* NULL after an error. */
static inline const struct basic_block *next_block(struct pt_walk *walk, struct loop_check *check)
{
	const struct basic_block *block =
		pt_blocks_find(walk->blocks, &walk->flow, walk->ip, walk->bits);

	if (unlikely(!block || (check->steps && walk->ip == check->saved_ip))) {
		pt_walk_fail(walk, block ? TRACE_ERROR_ENDLESS_LOOP : TRACE_ERROR_NO_CODE);
		return NULL;
	}
	if (!(check->steps & (check->steps + 1)))
		check->saved_ip = walk->ip;
	check->steps++;
	return block;
}

static inline struct insn insn_at(const struct pt_walk *walk, const struct basic_block *block,
				  size_t index, uint32_t flags)
{
	uint16_t offset = block->offsets[index];

	return (struct insn){walk->ip + offset, flags,
			     span_of(block->code + offset, block->offsets[index + 1] - offset)};
}

/* Runs the block's first `count` instructions, of which the last has these flags. */
static inline void run(struct pt_walk *walk, const struct basic_block *block, size_t count,
		       uint32_t flags)
{
	for (uint64_t left = count; unlikely(flow_count(&walk->flow, &left));) {
		struct insn insn = insn_at(walk, block, count - left - 1, left ? 0 : flags);

		flow_sample_instruction(&walk->flow, &insn);
	}
}

static inline void fall_through(struct pt_walk *walk, const struct basic_block *block)
{
	run(walk, block, block->count, 0);
	walk->ip += block->size;
}

static inline uint64_t relative_target(const struct pt_walk *walk, const struct basic_block *block)
{
	uint64_t target = walk->ip + block->size + (uint64_t)(int64_t)block->branch.displacement;

	return likely(walk->bits == 64) ? target : (uint32_t)target;
}

static inline bool is_near(const struct basic_block *block, uint32_t flags)
{
	return block->branch.is_near && block->branch.flags == flags;
}

static inline void take_branch(struct pt_walk *walk, const struct basic_block *block,
			       uint64_t target, uint32_t more_flags)
{
	struct insn insn = insn_at(walk, block, block->count - 1, block->branch.flags | more_flags);
	uint64_t next = walk->ip + block->size;

	run(walk, block, block->count, insn.flags);
	flow_branch(&walk->flow, &insn, target, next);
	/* A call of the next instruction only fetches its own address, and the CPU ignores it. */
	if (is_near(block, FLOW_CALL) && !(block->branch.is_relative && target == next)) {
		walk->returns[++walk->return_top % COMPRESSED_RETURNS] = next;
		walk->return_count += walk->return_count < COMPRESSED_RETURNS;
	} else if (is_near(block, FLOW_RETURN) && walk->return_count) {
		walk->return_top--;
		walk->return_count--;
	}
	walk->ip = target;
}

/* Runs a block that needs no packet. For any other it reports the mismatch. */
static inline void pass(struct pt_walk *walk, const struct basic_block *block)
{
	if (block->end == BLOCK_DIRECT)
		take_branch(walk, block, relative_target(walk, block), 0);
	else if (block->end < BLOCK_DIRECT)
		fall_through(walk, block);
	else
		pt_walk_fail(walk, TRACE_ERROR_MISMATCH);
}

/* The next block that needs a packet, which has not run yet; NULL after an error. */
static inline const struct basic_block *next_decision(struct pt_walk *walk)
{
	struct loop_check check = {0};
	const struct basic_block *block;

	while ((block = next_block(walk, &check)) && block->end < BLOCK_CONDITIONAL)
		pass(walk, block);
	return block;
}

static inline void use_tnt(struct pt_walk *walk)
{
	for (const struct basic_block *block; walk->tnt_count && (block = next_decision(walk));) {
		if (block->end == BLOCK_INDIRECT && !is_near(block, FLOW_RETURN))
			return; /* its TIP was deferred */

		bool taken = walk->tnt >> --walk->tnt_count & 1;

		if (block->end == BLOCK_CONDITIONAL && taken)
			take_branch(walk, block, relative_target(walk, block), 0);
		else if (block->end == BLOCK_CONDITIONAL)
			fall_through(walk, block);
		else if (taken && walk->return_count)
			take_branch(walk, block,
				    walk->returns[walk->return_top % COMPRESSED_RETURNS], 0);
		else
			pt_walk_fail(walk, TRACE_ERROR_MISMATCH);
	}
}

void pt_walk_tnt(struct pt_walk *walk, uint64_t bits, unsigned count)
{
	if (unlikely(walk->tnt_count))
		pt_walk_fail(walk, TRACE_ERROR_MISMATCH);
	if (!walk->has_ip)
		return;
	walk->tnt = bits;
	walk->tnt_count = count;
	use_tnt(walk);
}

void pt_walk_tip(struct pt_walk *walk, uint64_t target, unsigned target_bits)
{
	const struct basic_block *block = walk->has_ip ? next_decision(walk) : NULL;

	if (block && block->end == BLOCK_INDIRECT)
		take_branch(walk, block, target, 0);
	else if (block)
		pt_walk_fail(walk, TRACE_ERROR_MISMATCH);
	walk->bits = target_bits;
	use_tnt(walk);
}

void pt_walk_leave(struct pt_walk *walk, uint64_t target)
{
	struct loop_check check = {0};

	if (walk->tnt_count)
		pt_walk_fail(walk, TRACE_ERROR_MISMATCH);
	for (const struct basic_block *block; walk->has_ip && (block = next_block(walk, &check));) {
		bool leads_there =
			block->branch.is_relative && relative_target(walk, block) == target;

		if (block->end == BLOCK_INDIRECT || leads_there ||
		    (block->end == BLOCK_CONDITIONAL &&
		     (!target || target == walk->ip + block->size))) {
			take_branch(walk, block, target, BRANCH_FLAG_TRACE_END);
			walk->has_ip = false;
		} else {
			pass(walk, block);
		}
	}
}

void pt_walk_to(struct pt_walk *walk, uint64_t ip)
{
	struct loop_check check = {0};

	if (walk->tnt_count)
		pt_walk_fail(walk, TRACE_ERROR_MISMATCH);
	for (const struct basic_block *block;
	     walk->has_ip && walk->ip != ip && (block = next_block(walk, &check));) {
		size_t count = 0;

		while (count < block->count && walk->ip + block->offsets[count] != ip)
			count++;
		if (count == block->count) {
			pass(walk, block);
		} else {
			run(walk, block, count, 0);
			walk->ip = ip;
		}
	}
}

uint64_t pt_walk_past_ptwrite(struct pt_walk *walk)
{
	struct loop_check check = {0};

	for (const struct basic_block *block; walk->has_ip && (block = next_block(walk, &check));) {
		uint64_t last = walk->ip + block->offsets[block->count - 1];

		pass(walk, block);
		if (block->end == BLOCK_PTWRITE)
			return last;
	}
	return 0;
}
