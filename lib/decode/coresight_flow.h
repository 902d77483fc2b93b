/*
 * Turns what OpenCSD says about one CPU into its flow.
 *
 * OpenCSD yields ranges of instructions. A range that ends in a taken branch does not say where
 * that led, so the branch waits for the next range. A timestamp follows the instructions that it
 * dates, so in timed trace the elements wait for the next one.
 */
#pragma once

#include <opencsd/trc_gen_elem_types.h>

#include "decode/flow.h"

struct etm_flow {
	struct flow flow;
	const struct etm_info *etm;
	bool has_timestamps;
	struct task task; /* of the newest element; the flow's own is that of the oldest */
	VECTOR(struct waiting_element) waiting;
	bool running;     /* `last` is valid */
	bool lacks_code;  /* and that has been reported */
	struct insn last; /* the last instruction; it has flags while its branch waits */
	uint64_t next;    /* the address after it */
};

void etm_flow_take(struct etm_flow *cpu, const ocsd_generic_trace_elem *element);
/* Deals with the elements that wait for a timestamp, and ends the trace if `ended`. */
void etm_flow_flush(struct etm_flow *cpu, bool ended);
void etm_flow_free(struct etm_flow *cpu);
