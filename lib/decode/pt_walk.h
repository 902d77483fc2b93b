/*
 * Follows x86 code along what Intel PT's packets say.
 *
 * The trace tells only what the code cannot: a bit for each conditional branch or compressed return
 * (TNT), and the target of each indirect branch (TIP). So each call here runs on from `ip` to the
 * instruction that its packet is about, and no further. If the code is missing or does not fit, it
 * reports an error and clears `has_ip`; the calls then do nothing until pt_walk_start().
 */
#pragma once

#include "decode/pt_blocks.h"

#define COMPRESSED_RETURNS 64

struct pt_walk {
	struct flow flow;
	struct pt_blocks *blocks;
	uint64_t ip; /* of the next instruction */
	unsigned bits;
	bool has_ip;
	bool lacks_code; /* that is why there is no ip */
	/* A CPU may defer a TIP until after later TNT bits. Those wait here, the oldest highest. */
	uint64_t tnt;
	unsigned tnt_count;
	/* The CPU's own record of the latest calls, by which it compresses returns. */
	uint64_t returns[COMPRESSED_RETURNS];
	unsigned return_top, return_count;
};

/* Tracing begins, or decoding resumes. */
void pt_walk_start(struct pt_walk *walk, uint64_t ip);
/* Forgets the ip and all else that a gap makes wrong. */
void pt_walk_lose(struct pt_walk *walk);
void pt_walk_fail(struct pt_walk *walk, enum trace_error_code code);

void pt_walk_tnt(struct pt_walk *walk, uint64_t bits, unsigned count);
/* `target_bits` is the mode of the code at the target. */
void pt_walk_tip(struct pt_walk *walk, uint64_t target, unsigned target_bits);
/* A branch leaves the traced code. `target` is 0 if the trace withholds it. */
void pt_walk_leave(struct pt_walk *walk, uint64_t target);
/* Stops before the instruction at `ip`. */
void pt_walk_to(struct pt_walk *walk, uint64_t ip);
/* Stops after the next ptwrite, and returns its address, or 0. */
uint64_t pt_walk_past_ptwrite(struct pt_walk *walk);
