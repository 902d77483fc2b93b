/*
 * The time stamp counter, as Intel PT's timing packets give it (Intel SDM, "Estimating TSC within
 * Intel PT").
 *
 * A TSC packet has the low 56 bits. The TMA after it aligns that with the crystal clock, of which
 * each MTC has eight bits. CYC packets count the core's cycles in between, whose rate CBR gives.
 */
#pragma once

#include <intel-pt.h>

#include "auxtrace/info.h"

struct pt_clock {
	const struct pt_info *info;
	unsigned mtc_period;
	uint64_t tsc;          /* the estimate; 0 before the first TSC packet */
	uint64_t exact_tsc;    /* of the last TSC or MTC */
	uint64_t cycles_since; /* that one */
	uint64_t tsc_at_tma, crystal_ticks_since;
	uint32_t crystal, crystal_mask; /* its last known bits; no mask until a TMA */
	uint8_t core_bus_ratio;
};

/* Takes any packet. `reference` is a whole TSC value from about that time, or 0. */
void pt_clock_apply(struct pt_clock *clock, const struct pt_packet *packet, uint64_t reference);
