#include "profile/stack.h"

struct stack_builder {
	struct resolver *resolver;
	VECTOR(struct frame) frames;
	struct stack stack;
};

struct stack_builder *stack_builder_create(struct resolver *resolver)
{
	struct stack_builder *builder = memory_new(struct stack_builder);

	builder->resolver = resolver;
	return builder;
}

void stack_builder_destroy(struct stack_builder *builder)
{
	vector_free(&builder->frames);
	free(builder);
}

void stack_builder_begin_stream(struct stack_builder *builder, const struct stream_header *header,
				const struct machine *machine)
{
	(void)builder, (void)header, (void)machine;
}

bool event_has_stacks(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_CALLCHAIN) ||
	       (event_has(event, PERF_SAMPLE_REGS_USER) &&
		event_has(event, PERF_SAMPLE_STACK_USER));
}

static unsigned cpumode_of_marker(uint64_t marker)
{
	switch (marker) {
	case (uint64_t)PERF_CONTEXT_KERNEL:
		return PERF_RECORD_MISC_KERNEL;
	case (uint64_t)PERF_CONTEXT_USER:
		return PERF_RECORD_MISC_USER;
	case (uint64_t)PERF_CONTEXT_HV:
		return PERF_RECORD_MISC_HYPERVISOR;
	case (uint64_t)PERF_CONTEXT_GUEST_KERNEL:
		return PERF_RECORD_MISC_GUEST_KERNEL;
	case (uint64_t)PERF_CONTEXT_GUEST_USER:
		return PERF_RECORD_MISC_GUEST_USER;
	default:
		return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	}
}

const struct stack *stack_build(struct stack_builder *builder, const struct event *event,
				const struct sample *sample, const struct process *process)
{
	struct words chain = sample->callchain;
	struct site site = {process, sample->time, sample->cpumode};
	size_t count = 0, kernel_count = 0;
	bool is_return = false;

	(void)event;
	vector_reserve(&builder->frames, chain.count + 1);

	struct frame *frames = builder->frames.items;

	for (size_t i = 0; i < chain.count; i++) {
		uint64_t entry = words_at(chain, i);

		if (unlikely(callchain_is_marker(entry))) {
			site.cpumode = cpumode_of_marker(entry);
			is_return = false;
			continue;
		}
		resolver_frame(builder->resolver, &site, entry, is_return, &frames[count]);
		kernel_count += kernel_count == count && site.cpumode != PERF_RECORD_MISC_USER;
		count++;
		is_return = true;
	}
	if (!count) {
		site.cpumode = sample->cpumode;
		resolver_frame(builder->resolver, &site, sample->ip, false, &frames[count++]);
		kernel_count = site.cpumode != PERF_RECORD_MISC_USER;
	}
	builder->stack = (struct stack){frames, count, kernel_count, false};
	return &builder->stack;
}
