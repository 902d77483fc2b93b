#include "session/stack.h"

/* Names the entries from `at` up to the next marker, and returns where that is. */
static size_t add_part(struct stack_builder *builder, const struct sample_context *site,
		       struct words chain, size_t at, bool exact)
{
	struct stack *stack = &builder->stack;
	struct frame *first = builder->frames.items + stack->count, *frame = first;

	for (bool is_return = false; at < chain.count; at++, is_return = !exact) {
		uint64_t entry = words_at(chain, at);

		if (callchain_is_marker(entry))
			break;
		resolver_frame(builder->resolver, site, entry, is_return, frame++);
	}
	if (site->cpumode != PERF_RECORD_MISC_USER && stack->kernel_count == stack->count)
		stack->kernel_count += (size_t)(frame - first);
	stack->count += (size_t)(frame - first);
	return at;
}

static bool is_user_marker(struct words chain, size_t at)
{
	return at < chain.count && words_at(chain, at) == (uint64_t)PERF_CONTEXT_USER;
}

const struct stack *stack_of_chain(struct stack_builder *builder, struct words chain,
				   const struct sample *sample, const struct process *process,
				   unsigned lookup)
{
	struct sample_context site = {process, sample->time, sample->cpumode, lookup};
	struct stack *stack = &builder->stack;

	vector_reserve(&builder->frames, chain.count + 1);
	*stack = (struct stack){.frames = builder->frames.items};
	for (size_t at = add_part(builder, &site, chain, 0, false); at < chain.count;) {
		bool unwound = is_user_marker(chain, at) && is_user_marker(chain, at + 1);

		site.cpumode = chain_marker_cpumode(words_at(chain, at));
		at = add_part(builder, &site, chain, at + 1 + unwound, unwound);
		stack->cut |= unwound && is_user_marker(chain, at);
		/* A chain that an earlier stage unwound counts toward the same report. */
		if (unwound && chain.data == sample->callchain.data)
			builder->chains.ends[stack->cut ? UNWIND_CUT : UNWIND_EARLIER]++;
	}
	if (!stack->count) {
		site.cpumode = sample->cpumode;
		resolver_frame(builder->resolver, &site, sample->ip, false, builder->frames.items);
		stack->count = 1;
		stack->kernel_count = site.cpumode != PERF_RECORD_MISC_USER;
	}
	return stack;
}

const struct stack *stack_build(struct stack_builder *builder, const struct event *event,
				const struct sample *sample, const struct process *process,
				unsigned lookup)
{
	return stack_of_chain(builder, chain_build(&builder->chains, event, sample, process),
			      sample, process, lookup);
}
