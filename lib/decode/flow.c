#include "decode/flow.h"

#define CALL_FLAGS (BRANCH_FLAG_CALL | BRANCH_FLAG_ASYNC | BRANCH_FLAG_TRACE_END)
#define RETURN_FLAGS (BRANCH_FLAG_RETURN | BRANCH_FLAG_TRACE_BEGIN)

static uint64_t stack_fields(const struct itrace *itrace, char chain, char branch_stack)
{
	return (itrace_has(itrace, chain) ? PERF_SAMPLE_CALLCHAIN : 0) |
	       (itrace_has(itrace, branch_stack) ? PERF_SAMPLE_BRANCH_STACK : 0);
}

static void add_events(struct flows *flows, struct decoding *decoding)
{
	static const struct {
		char letter;
		uint64_t config;
		const char *name;
	} kinds[FLOW_EVENTS] = {{'b', PERF_COUNT_HW_BRANCH_INSTRUCTIONS, NULL},
				{'i', PERF_COUNT_HW_INSTRUCTIONS, NULL},
				{'y', PERF_COUNT_HW_CPU_CYCLES, NULL},
				{'x', PERF_COUNT_HW_INSTRUCTIONS, "transactions"}};

	for (size_t i = 0; i < FLOW_EVENTS; i++) {
		uint64_t fields = i == FLOW_BRANCHES ? PERF_SAMPLE_ADDR
						     : stack_fields(&decoding->itrace, 'g', 'l');
		struct perf_event_attr attr = decoding_attr(
			decoding, PERF_TYPE_HARDWARE, kinds[i].config, fields | PERF_SAMPLE_RAW);

		if (itrace_has(&decoding->itrace, kinds[i].letter))
			flows->events[i] = synth_add_event(&decoding->synth, &attr, kinds[i].name);
	}
}

/* What G and L add to the samples of one of the recording's events. */
static uint64_t added_fields(const struct decoding *decoding, const struct event *event)
{
	if (event == decoding->traced || event_is_software(event, PERF_COUNT_SW_DUMMY))
		return 0;
	return stack_fields(&decoding->itrace, 'G', 'L') & ~event->attr.sample_type;
}

void flows_init(struct flows *flows, struct decoding *decoding)
{
	const struct itrace *itrace = &decoding->itrace;
	const struct time_conv *conv = &decoding->info.time;

	*flows = (struct flows){
		.decoding = decoding,
		.branch_filter = (itrace_has(itrace, 'c') ? CALL_FLAGS : 0) |
				 (itrace_has(itrace, 'r') ? RETURN_FLAGS : 0),
		.keeps_calls = itrace_has(itrace, 'g') || itrace_has(itrace, 'G'),
		.keeps_branches = itrace_has(itrace, 'l') || itrace_has(itrace, 'L'),
		.period = itrace->period,
		.period_is_time = itrace->unit != PERIOD_INSTRUCTIONS,
	};
	if (itrace_has(itrace, 'b') && !flows->branch_filter)
		flows->branch_filter = UINT32_MAX;
	if (itrace->unit == PERIOD_TICKS && conv->mult)
		flows->period = time_conv_apply(conv, itrace->period) - conv->zero;
	flows->period = min_u64(max_u64(flows->period, 1), INT64_MAX);
	add_events(flows, decoding);
	vector_for_each(event, &decoding->header->events)
		synth_add_fields(&decoding->synth, *event, added_fields(decoding, *event));
}

void flows_free(struct flows *flows)
{
	map_for_each(slot, &flows->histories)
		history_free(map_slot_pointer(slot));
	map_free(&flows->histories);
	buffer_free(&flows->chain);
	buffer_free(&flows->branch_stack);
}

static struct history *history_of(struct flows *flows, int32_t tid, const struct process *process)
{
	struct history *history = map_get(&flows->histories, (uint32_t)tid);
	uint64_t serial = process ? process->serial : 0;

	if (!history) {
		history = memory_new(struct history);
		map_put(&flows->histories, (uint32_t)tid, history);
	}
	if (history->process_serial != serial) /* after an exec */
		history_clear(history);
	history->process_serial = serial;
	return history;
}

/* A thread's last trace may follow its EXIT, so its history stays while the machine knows it. */
void flows_thread_exited(struct decoding *decoding)
{
	struct flows *flows = decoding->shared;
	struct map kept = {0};

	if (flows->histories.count < 2 * flows->histories_kept + EXITED_THREADS_KEPT)
		return;
	map_for_each(slot, &flows->histories) {
		if (machine_find_thread(decoding->machine, (int32_t)slot->key))
			map_put(&kept, slot->key, map_slot_pointer(slot));
		else
			history_free(map_slot_pointer(slot));
	}
	map_free(&flows->histories);
	flows->histories = kept;
	flows->histories_kept = kept.count;
}

static void add_stacks(struct flows *flows, const struct history *history, uint64_t fields,
		       struct sample *sample)
{
	const struct itrace *itrace = &flows->decoding->itrace;

	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->callchain =
			history_chain(history, sample->ip, itrace->chain_size, &flows->chain);
	if (fields & PERF_SAMPLE_BRANCH_STACK) {
		if (!sample->has_extras)
			sample->extras = (struct sample_extras){0};
		sample->has_extras = true;
		sample->extras.branches = history_branch_stack(history, itrace->branch_stack_size,
							       &flows->branch_stack);
	}
}

bool flows_amend_sample(struct decoding *decoding, const struct event *event, struct sample *sample)
{
	static const struct history unknown;
	struct flows *flows = decoding->shared;
	const struct history *history = map_get(&flows->histories, (uint32_t)sample->tid);
	uint64_t fields = added_fields(decoding, event);

	add_stacks(flows, history && decoding->follows_time ? history : &unknown, fields, sample);
	return fields;
}

void flow_init(struct flow *flow, struct flows *flows, int32_t cpu)
{
	*flow = (struct flow){.flows = flows, .sample.cpu = cpu, .due = UINT64_MAX};
	if (flows->events[FLOW_INSTRUCTIONS] || flows->events[FLOW_CYCLES])
		flow->due = flows->period_is_time ? 1 : flows->period;
}

void flow_set_task(struct flow *flow, struct task task)
{
	flow->sample.pid = task.pid;
	flow->sample.tid = task.tid;
	flow->process = machine_find_process(flow->flows->decoding->machine, task.pid);
	flow->history = history_of(flow->flows, task.tid, flow->process);
}

/* Between timestamps, or with none, an instruction counts as a nanosecond towards the period. */
void flow_set_time(struct flow *flow, uint64_t time)
{
	const struct flows *flows = flow->flows;

	if (time == flow->sample.time)
		return;
	flow->sample.time = time;
	flow->instructions_at_time = flow->instructions;
	if (flows->period_is_time && flow->due != UINT64_MAX)
		flow->due =
			flow->instructions +
			(flow->due_time > time ? min_u64(flow->due_time - time, flows->period) : 1);
}

void flow_sample_instruction(struct flow *flow, const struct insn *insn)
{
	uint64_t wait = flow->flows->period;

	flow_sample(flow, FLOW_INSTRUCTIONS, insn, 0);
	if (flow->cycles != flow->sampled[FLOW_CYCLES].cycles)
		flow_sample(flow, FLOW_CYCLES, insn, 0);
	if (flow->flows->period_is_time) {
		uint64_t now = flow->sample.time + flow->instructions - flow->instructions_at_time;

		wait -= now % wait;
		flow->due_time = now + wait;
	}
	flow->due = flow->instructions + wait;
}

static inline void put_sample(struct flow *flow, const struct event *event, uint64_t ip,
			      uint64_t target, uint64_t period)
{
	struct sample *sample = &flow->sample;

	sample->ip = ip;
	sample->addr = target;
	sample->period = period;
	sample->cpumode = cpumode_of(ip ? ip : target);
	if (event->layout.variable != PERF_SAMPLE_RAW)
		add_stacks(flow->flows, flow->history, event->layout.variable, sample);
	synth_sample(&flow->flows->decoding->synth, event, sample);
}

void flow_sample(struct flow *flow, enum flow_event which, const struct insn *insn, uint64_t target)
{
	const struct event *event = flow->flows->events[which];
	const struct branch_info info = {insn->flags | flow->sticky_flags,
					 flow->instructions - flow->sampled[which].instructions,
					 flow->cycles - flow->sampled[which].cycles, insn->bytes};
	uint8_t raw[BRANCH_INFO_MAX_SIZE];

	if (!event)
		return;
	flow->sampled[which].instructions = flow->instructions;
	flow->sampled[which].cycles = flow->cycles;
	flow->sample.raw = branch_info_encode(&info, raw);
	put_sample(flow, event, insn->ip, target,
		   which == FLOW_INSTRUCTIONS ? max_u64(info.instructions, 1)
		   : which == FLOW_CYCLES     ? info.cycles
					      : 1);
	flow->sample.raw = span_of(NULL, 0);
}

void flow_sample_raw(struct flow *flow, const struct event *event, uint64_t ip, struct span raw)
{
	flow->sample.raw = raw;
	if (event)
		put_sample(flow, event, ip, 0, 1);
	flow->sample.raw = span_of(NULL, 0);
}

void flow_gap(struct flow *flow)
{
	history_clear(flow->history);
}

void flow_error(struct flow *flow, enum trace_error_code code, uint64_t ip)
{
	flow_gap(flow);
	flow->sample.ip = ip;
	flow->sample.cpumode = cpumode_of(ip);
	decoding_error(flow->flows->decoding, code, &flow->sample);
}
