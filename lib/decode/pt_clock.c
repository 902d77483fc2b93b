#include "decode/pt_clock.h"

#define TSC_RANGE (1ULL << 56)
#define TMA_MASK 0xffff
/* An estimate can run ahead of the next exact value by this much. Time then stands still. */
#define MOST_TICKS_AHEAD 0x10000

static void advance(struct pt_clock *clock, uint64_t tsc)
{
	if (clock->tsc - tsc > MOST_TICKS_AHEAD)
		clock->tsc = tsc;
}

static void set_exact(struct pt_clock *clock, uint64_t tsc)
{
	clock->exact_tsc = tsc;
	clock->cycles_since = 0;
	advance(clock, tsc);
}

/* The value with these low bits that is nearest to the reference. */
static uint64_t extend(uint64_t low, uint64_t reference)
{
	uint64_t ahead = (low - reference) % TSC_RANGE;

	if (reference < TSC_RANGE / 2)
		return low;
	return reference + ahead - (ahead < TSC_RANGE / 2 ? 0 : TSC_RANGE);
}

static void apply_mtc(struct pt_clock *clock, uint8_t bits)
{
	const struct pt_info *info = clock->info;
	uint32_t crystal = (uint32_t)bits << clock->mtc_period;
	uint32_t mask = (0x100U << clock->mtc_period) - 1;

	if (!clock->crystal_mask || !info->tsc_ctc_denominator)
		return;
	clock->crystal_ticks_since += (crystal - clock->crystal) & mask & clock->crystal_mask;
	clock->crystal = crystal;
	clock->crystal_mask = mask;
	set_exact(clock, clock->tsc_at_tma + clock->crystal_ticks_since * info->tsc_ctc_numerator /
						     info->tsc_ctc_denominator);
}

void pt_clock_apply(struct pt_clock *clock, const struct pt_packet *packet, uint64_t reference)
{
	switch (packet->type) {
	case ppt_tsc:
		set_exact(clock, extend(packet->payload.tsc.tsc, reference));
		clock->crystal_mask = 0;
		break;
	case ppt_tma:
		clock->tsc_at_tma = clock->exact_tsc - packet->payload.tma.fc;
		clock->crystal = packet->payload.tma.ctc;
		clock->crystal_mask = clock->tsc ? TMA_MASK : 0;
		clock->crystal_ticks_since = 0;
		break;
	case ppt_mtc:
		apply_mtc(clock, packet->payload.mtc.ctc);
		break;
	case ppt_cyc:
		clock->cycles_since += packet->payload.cyc.value;
		if (clock->tsc && clock->core_bus_ratio)
			advance(clock, clock->exact_tsc + clock->cycles_since *
								  clock->info->max_non_turbo_ratio /
								  clock->core_bus_ratio);
		break;
	case ppt_cbr:
		if (clock->cycles_since)
			set_exact(clock, clock->tsc);
		clock->core_bus_ratio = packet->payload.cbr.ratio;
		break;
	default:
		break;
	}
}
