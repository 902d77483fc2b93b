#include "session/stack.h"

#include "stream/sum.h"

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

/*
 * The kernel marks the parts of a guest's chain as the host's. A chain that starts at the ip is the
 * guest's all the same, and then this returns true. Any other is the stack of the host's thread,
 * which gets the ip as its leaf.
 */
static bool start_in_guest(struct stack_builder *builder, const struct sample_context *site,
			   struct words chain, uint64_t ip)
{
	size_t at = 0;

	while (at < chain.count && callchain_is_marker(words_at(chain, at)))
		at++;
	if (!at || at == chain.count ||
	    cpumode_is_guest(chain_marker_cpumode(words_at(chain, at - 1))))
		return false;
	if (words_at(chain, at) == ip)
		return true;
	resolver_frame(builder->resolver, site, ip, false, builder->frames.items);
	builder->stack.count = builder->stack.kernel_count = 1;
	return false;
}

const struct stack *stack_of_chain(struct stack_builder *builder, struct words chain,
				   const struct sample *sample, const struct process *process,
				   unsigned lookup)
{
	struct sample_context site = {process, sample->time, sample->cpumode, lookup};
	struct stack *stack = &builder->stack;

	vector_reserve(&builder->frames, chain.count + 1);
	*stack = (struct stack){.frames = builder->frames.items};

	bool is_guests = unlikely(cpumode_is_guest(sample->cpumode)) &&
			 start_in_guest(builder, &site, chain, sample->ip);

	for (size_t at = add_part(builder, &site, chain, 0, false); at < chain.count;) {
		bool unwound = is_user_marker(chain, at) && is_user_marker(chain, at + 1);

		site.cpumode = chain_marker_cpumode(words_at(chain, at));
		if (unlikely(is_guests))
			site.cpumode = site.cpumode == PERF_RECORD_MISC_KERNEL
					       ? PERF_RECORD_MISC_GUEST_KERNEL
					       : PERF_RECORD_MISC_GUEST_USER;
		at = add_part(builder, &site, chain, at + 1 + unwound, unwound);
		stack->cut |= unwound && is_user_marker(chain, at);
		/* A chain that an earlier stage unwound counts toward the same report. */
		if (unwound && chain.data == sample->callchain.data)
			builder->chains.ends[stack->cut ? UNWIND_CUT : UNWIND_EARLIER] +=
				sample_sum(sample).count;
	}
	if (!stack->count) {
		site.cpumode = sample->cpumode;
		resolver_frame(builder->resolver, &site, sample->ip, false, builder->frames.items);
		stack->count = 1;
		stack->kernel_count = site.cpumode != PERF_RECORD_MISC_USER;
	}
	return stack;
}

static bool in_same_function(const struct frame *a, const struct frame *b)
{
	return a->place->symbol && a->place->symbol == b->place->symbol &&
	       a->place->dso == b->place->dso;
}

void stack_start_at_ip(struct stack_builder *builder, const struct sample *sample,
		       const struct process *process, unsigned lookup)
{
	const struct sample_context site = {process, sample->time, sample->cpumode, lookup};
	struct stack *stack = &builder->stack;
	struct frame leaf, *frames = builder->frames.items;
	bool in_user = sample->cpumode == PERF_RECORD_MISC_USER;
	/* The chain's part in the ip's own mode. */
	size_t first = in_user ? stack->kernel_count : 0;
	size_t end = in_user ? stack->count : stack->kernel_count;

	if (frames->ip == sample->ip)
		return;
	resolver_frame(builder->resolver, &site, sample->ip, false, &leaf);

	/* The ip replaces the chain's own leaf, and that one's caller if it has since made a call.
	 */
	size_t dropped = min_u64(first + 1, end);

	if (dropped < end && in_same_function(&leaf, &frames[dropped]) &&
	    !in_same_function(&leaf, &frames[first]))
		dropped++;
	memmove(frames + 1, frames + dropped, (stack->count - dropped) * sizeof(*frames));
	*frames = leaf;
	stack->count = stack->count + 1 - dropped;
	stack->kernel_count = in_user ? 0 : stack->kernel_count + 1 - dropped;
}
