/* Intel BTS: a list of taken branches with no times. Only their kinds come from the code. */
#include "decode/flow.h"
#include "decode/x86_branch.h"

#define ENTRY_SIZE 24

static bool begin(struct decoding *decoding)
{
	flows_init(decoding->shared = memory_new(struct flows), decoding);
	return true;
}

static void take_entry(struct flow *flow, uint64_t from, uint64_t to)
{
	struct insn insn = {from, from ? FLOW_END : FLOW_BEGIN, {0}};
	struct decoding *decoding = flow->flows->decoding;
	struct x86_branch branch;

	if (from && to) {
		struct span code = decoding_code(decoding, flow->process, from);
		bool enters_kernel = cpumode_of(from) == PERF_RECORD_MISC_USER &&
				     cpumode_of(to) == PERF_RECORD_MISC_KERNEL;

		insn.flags = 0;
		if (!code.size)
			flow_error(flow, TRACE_ERROR_NO_CODE, from);
		if (x86_branch_parse(code, 64, &branch))
			insn = (struct insn){from, branch.flags, span_of(code.data, branch.size)};
		if (enters_kernel && insn.flags != FLOW_SYSCALL)
			insn.flags = FLOW_INTERRUPT;
	}
	/* The branch is certain even when its kind is not known. */
	if (!insn.flags && flow->flows->branch_filter == UINT32_MAX)
		flow_sample(flow, FLOW_BRANCHES, &insn, to);
	else
		flow_branch(flow, &insn, to, from + insn.bytes.size);
}

static void run(struct decoding *decoding, struct trace_ring *ring, uint64_t limit)
{
	struct flow flow;

	(void)limit;
	flow_init(&flow, decoding->shared, ring->cpu);
	flow_set_task(&flow, decoding_ring_task(decoding, ring));
	for (enum ring_status status;
	     (status = trace_ring_read(&decoding->rings, ring)) != RING_WAIT;) {
		struct cursor entries = trace_ring_unused(ring);

		if (status == RING_LOST)
			flow_error(&flow, TRACE_ERROR_LOST, 0);
		entries.swap = HOST_IS_BIG_ENDIAN;
		for (; cursor_left(&entries) >= ENTRY_SIZE; ring->at += ENTRY_SIZE) {
			uint64_t from = cursor_u64(&entries), to = cursor_u64(&entries);

			cursor_skip(&entries, sizeof(uint64_t)); /* whether it was predicted */
			if (from || to)
				take_entry(&flow, from, to);
		}
	}
}

static void end(struct decoding *decoding)
{
	flows_free(decoding->shared);
}

const struct decoder bts_decoder = {.letters = "bcreZs",
				    .default_itrace = "be",
				    .begin = begin,
				    .run = run,
				    .thread_exited = flows_thread_exited,
				    .end = end};
