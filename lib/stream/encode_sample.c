#include "stream/encode_sample.h"

static void put_words(struct buffer *out, struct words words)
{
	buffer_put(out, words.data, words.count * sizeof(uint64_t));
}

static void put_if(struct buffer *out, bool present, uint64_t value)
{
	if (present)
		buffer_put_u64(out, value);
}

static void put_regs(struct buffer *out, const struct sample_regs *regs)
{
	/* A parsed sample does not keep the SIMD registers. */
	buffer_put_u64(out, regs->abi & ~(uint64_t)REGS_ABI_SIMD);
	put_words(out, regs->values);
}

static void put_tail(struct buffer *out, const struct event *event,
		     const struct sample_extras *extras)
{
	uint64_t type = event->attr.sample_type;

	if (type & PERF_SAMPLE_BRANCH_STACK) {
		buffer_put_u64(out, branch_count(extras->branches));
		put_if(out, event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX,
		       extras->branch_hw_index);
		put_words(out, extras->branches);
		put_words(out, extras->branch_counters);
	}
	if (type & PERF_SAMPLE_REGS_USER)
		put_regs(out, &extras->user_regs);
	if (type & PERF_SAMPLE_STACK_USER) {
		buffer_put_u64(out, extras->stack_capacity);
		buffer_put_span(out, extras->stack);
		buffer_fill(out, 0, extras->stack_capacity - extras->stack.size);
		put_if(out, extras->stack_capacity, extras->stack.size);
	}
	put_if(out, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT), extras->weight);
	put_if(out, type & PERF_SAMPLE_DATA_SRC, extras->data_src);
	put_if(out, type & PERF_SAMPLE_TRANSACTION, extras->transaction);
	if (type & PERF_SAMPLE_REGS_INTR)
		put_regs(out, &extras->intr_regs);
	put_if(out, type & PERF_SAMPLE_PHYS_ADDR, extras->phys_addr);
	put_if(out, type & PERF_SAMPLE_CGROUP, extras->cgroup);
	put_if(out, type & PERF_SAMPLE_DATA_PAGE_SIZE, extras->data_page_size);
	put_if(out, type & PERF_SAMPLE_CODE_PAGE_SIZE, extras->code_page_size);
	if (type & PERF_SAMPLE_AUX) {
		buffer_put_u64(out, extras->aux.size);
		buffer_put_span(out, extras->aux);
	}
}

/* An absent field has offset 0, so it lands on the header, which is written afterwards. */
static inline void put_fixed(uint8_t *record, const struct event *event,
			     const struct sample *sample)
{
	const struct sample_layout layout = event->layout;
	const int32_t task[] = {sample->pid, sample->tid}, cpu[] = {sample->cpu, 0};

	store_u64(record + layout.id, sample->id);
	store_u64(record + layout.ip, sample->ip);
	memcpy(record + layout.tid, task, sizeof(task));
	store_u64(record + layout.time, sample->time);
	store_u64(record + layout.addr, sample->addr);
	store_u64(record + layout.stream_id, sample->stream_id);
	memcpy(record + layout.cpu, cpu, sizeof(cpu));
	store_u64(record + layout.period, sample->period);
	/* With IDENTIFIER as well, the layout has only that one's offset. */
	if (unlikely(event_has(event, PERF_SAMPLE_ID))) {
		int before = __builtin_popcountll(event->attr.sample_type &
						  (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						   PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						   PERF_SAMPLE_ADDR));

		store_u64(record + RECORD_HEADER_SIZE + sizeof(uint64_t) * before, sample->id);
	}
	store_u32(record, PERF_RECORD_SAMPLE);
	store_u16(record + offsetof(struct perf_event_header, misc), sample->cpumode);
}

bool encode_sample(struct buffer *out, const struct event *event, const struct sample *sample)
{
	static const struct sample_extras none;
	const struct sample_extras *extras = sample->has_extras ? &sample->extras : &none;
	uint64_t fields = event->layout.variable;
	size_t start = out->size;

	put_fixed(buffer_extend(out, event->layout.fixed_size), event, sample);
	if (fields & PERF_SAMPLE_READ)
		buffer_put_span(out, extras->read);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		buffer_put_u64(out, sample->callchain.count);
		put_words(out, sample->callchain);
	}
	if (fields & PERF_SAMPLE_RAW) {
		size_t size = round_up_8(sizeof(uint32_t) + sample->raw.size);
		uint8_t *raw = buffer_extend(out, size);

		store_u64(raw + size - sizeof(uint64_t), 0);
		store_u32(raw, (uint32_t)(size - sizeof(uint32_t)));
		if (sample->raw.size)
			memcpy(raw + sizeof(uint32_t), sample->raw.data, sample->raw.size);
	}
	if (fields & ~(uint64_t)(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW))
		put_tail(out, event, extras);
	if (unlikely(out->size - start > RECORD_MAX_SIZE)) {
		out->size = start;
		return false;
	}
	record_set_size(out->data + start, (uint16_t)(out->size - start));
	return true;
}
