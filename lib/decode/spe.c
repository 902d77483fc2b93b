/* Arm SPE: each record describes one operation, and gives a sample of every event that it had. */
#include "auxtrace/spe_packet.h"
#include "decode/decoding.h"

#define CONFIG_TIMESTAMPS 1
#define LONGEST_RECORD (4 * KIB)
#define MIDR_MODEL_MASK 0xff0ffff0
#define SNOOPX_PEER (2ULL << PERF_MEM_SNOOPX_SHIFT)
#define HIT(level) (PERF_MEM_S(LVL, level) | PERF_MEM_S(LVL, HIT))

enum {
	BRANCH_MISSES = 6,
	MEMORY = 8,
	INSTRUCTIONS,
	EVENTS
};

/* In perf's order. */
static const struct {
	const char *name;
	uint32_t event_bit;
	char letter;
} kinds[EVENTS] = {
	{"l1d-miss", SPE_L1D_REFILL, 'f'},
	{"l1d-access", SPE_L1D_ACCESS, 'f'},
	{"llc-miss", SPE_LLC_MISS, 'm'},
	{"llc-access", SPE_LLC_ACCESS, 'm'},
	{"tlb-miss", SPE_TLB_WALK, 't'},
	{"tlb-access", SPE_TLB_ACCESS, 't'},
	[BRANCH_MISSES] = {"branch-miss", SPE_MISPREDICTED, 'b'},
	{"remote-access", SPE_REMOTE_ACCESS, 'a'},
	[MEMORY] = {"memory", 0, 'M'},
	[INSTRUCTIONS] = {"instructions", 0, 'i'},
};

struct spe {
	const struct event *events[EVENTS];
	bool is_neoverse;
	uint64_t period, records;
};

/* N1, N2 and V1, whose data source packets have known meanings. */
static bool is_neoverse(const struct decoding *decoding)
{
	char *cpuid = decoding_cpuid(decoding);
	uint64_t midr = decoding->info.midr ? decoding->info.midr : strtoull(cpuid, NULL, 16);
	uint64_t model = midr & MIDR_MODEL_MASK;

	free(cpuid);
	return model == 0x410fd0c0 || model == 0x410fd490 || model == 0x410fd400;
}

static bool begin(struct decoding *decoding)
{
	const struct itrace *itrace = &decoding->itrace;
	struct spe *spe = decoding->shared = memory_new(struct spe);
	uint64_t fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC |
			  (decoding->traced->attr.sample_type & PERF_SAMPLE_PHYS_ADDR);

	decoding->follows_time = decoding->samples_have_time =
		decoding->time_conv.mult && decoding->traced->attr.config & CONFIG_TIMESTAMPS &&
		decoding_records_have_time(decoding) && !itrace_has(itrace, 'Z');
	spe->is_neoverse = is_neoverse(decoding);
	spe->period = itrace->unit == PERIOD_INSTRUCTIONS ? itrace->period : 1;
	for (size_t i = 0; i < EVENTS; i++) {
		struct perf_event_attr attr =
			decoding_attr(decoding, PERF_TYPE_HARDWARE,
				      i == INSTRUCTIONS ? PERF_COUNT_HW_INSTRUCTIONS : 0, fields);

		if (itrace_has(itrace, kinds[i].letter))
			spe->events[i] = synth_add_event(&decoding->synth, &attr, kinds[i].name);
	}
	return true;
}

static uint64_t neoverse_level(const struct spe_record *record)
{
	static const uint64_t by_source[] = {
		[0] = HIT(L1) | PERF_MEM_S(LVLNUM, L1) | PERF_MEM_S(SNOOP, NONE),
		[8] = HIT(L2) | PERF_MEM_S(LVLNUM, L2) | PERF_MEM_S(SNOOP, NONE),
		[9] = HIT(L2) | PERF_MEM_S(LVLNUM, L2) | SNOOPX_PEER,
		[10] = HIT(L3) | PERF_MEM_S(LVLNUM, L3) | SNOOPX_PEER,
		[11] = HIT(L3) | PERF_MEM_S(LVLNUM, L3) | PERF_MEM_S(SNOOP, HIT),
		[12] = HIT(L3) | PERF_MEM_S(LVLNUM, L3) | SNOOPX_PEER,
		[13] = PERF_MEM_S(LVL, REM_CCE1) | PERF_MEM_S(LVLNUM, ANY_CACHE) |
		       PERF_MEM_S(REMOTE, REMOTE) | SNOOPX_PEER,
		[14] = HIT(LOC_RAM) | PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(SNOOP, NONE),
	};

	if (record->operation & SPE_STORE)
		return PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA) | PERF_MEM_S(SNOOP, NA);
	return record->has_source && record->source < ARRAY_SIZE(by_source)
		       ? by_source[record->source]
		       : 0;
}

static uint64_t generic_level(uint64_t events)
{
	uint64_t level = events & SPE_REMOTE_ACCESS ? PERF_MEM_S(REMOTE, REMOTE) : 0;

	if (events & (SPE_LLC_ACCESS | SPE_LLC_MISS))
		level |= events & SPE_LLC_MISS ? PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVL, MISS)
					       : HIT(L3);
	else if (events & (SPE_L1D_ACCESS | SPE_L1D_REFILL))
		level |= events & SPE_L1D_REFILL ? PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVL, MISS)
						 : HIT(L1);
	return level;
}

static uint64_t data_source(const struct spe *spe, const struct spe_record *record)
{
	uint64_t source =
		record->operation & SPE_STORE ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD);

	if (record->events & (SPE_TLB_ACCESS | SPE_TLB_WALK))
		source |= PERF_MEM_S(TLB, WK) |
			  (record->events & SPE_TLB_WALK ? PERF_MEM_S(TLB, MISS)
							 : PERF_MEM_S(TLB, HIT));
	return source | (spe->is_neoverse ? neoverse_level(record) : generic_level(record->events));
}

static void take_record(struct decoding *decoding, const struct trace_ring *ring,
			const struct spe_record *record)
{
	struct spe *spe = decoding->shared;
	bool accesses_memory = record->has_operation && record->class == SPE_CLASS_LOAD_STORE;
	bool is_due = ++spe->records % spe->period == 0;
	struct task task = record->has_context
				   ? decoding_task_of(decoding, (int32_t)record->context)
				   : decoding_ring_task(decoding, ring);
	struct sample sample = {
		.ip = record->addresses[SPE_ADDRESS_INSTRUCTION],
		.time = ring->time,
		.pid = task.pid,
		.tid = task.tid,
		.cpu = ring->cpu,
		.cpumode =
			record->exception_level ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.has_extras = true,
		.extras = {.weight = record->cycles[SPE_COUNTER_TOTAL],
			   .data_src = accesses_memory ? data_source(spe, record) : 0,
			   .phys_addr = record->addresses[SPE_ADDRESS_PHYSICAL]},
	};

	for (size_t i = 0; i < EVENTS; i++) {
		bool occurred = i == MEMORY         ? accesses_memory
				: i == INSTRUCTIONS ? is_due
						    : record->events & kinds[i].event_bit;

		sample.addr = record->addresses[i == BRANCH_MISSES ? SPE_ADDRESS_TARGET
								   : SPE_ADDRESS_VIRTUAL];
		sample.period = i == INSTRUCTIONS ? spe->period : 1;
		if (occurred && spe->events[i])
			synth_sample(&decoding->synth, spe->events[i], &sample);
	}
}

/* False if the next record is past the limit. One that the window cuts short stays in it. */
static bool decode_window(struct decoding *decoding, struct trace_ring *ring, uint64_t limit)
{
	for (struct cursor trace = trace_ring_unused(ring); cursor_left(&trace);
	     ring->at = ring->window.size - cursor_left(&trace)) {
		size_t size = cursor_left(&trace);
		struct spe_record record;
		enum spe_result result = spe_record_next(&trace, &record);

		if (result == SPE_DAMAGED && !cursor_left(&trace) && size < LONGEST_RECORD)
			break;
		if (result == SPE_DAMAGED)
			decoding_ring_error(decoding, TRACE_ERROR_BAD_PACKET, ring);
		if (result != SPE_RECORD)
			continue;
		if (decoding->follows_time && record.has_timestamp)
			ring->time = time_conv_apply(&decoding->time_conv, record.timestamp);
		if (ring->time > limit)
			return false;
		take_record(decoding, ring, &record);
	}
	return true;
}

static void run(struct decoding *decoding, struct trace_ring *ring, uint64_t limit)
{
	for (enum ring_status status = RING_MORE;
	     status != RING_WAIT && decode_window(decoding, ring, limit);) {
		status = trace_ring_read(&decoding->rings, ring);
		if (status == RING_LOST)
			decoding_ring_error(decoding, TRACE_ERROR_LOST, ring);
	}
	if (ring->finished && ring->at < ring->window.size)
		decoding_ring_error(decoding, TRACE_ERROR_BAD_PACKET, ring);
}

const struct decoder spe_decoder = {
	.letters = "ibfmtaMesZ", .default_itrace = "i1ibfmtaMe", .begin = begin, .run = run};
