/* The session's look-ups: names for the addresses of the current sample. */
#include "session/session.h"
#include "session/session_private.h"

static inline void find_frame(struct session *session, unsigned cpumode, uint64_t address,
			      unsigned lookup, struct frame *frame)
{
	const struct step *step = &session->run->step;
	const struct sample_context context = {step->thread->process, step->sample.time, cpumode,
					       lookup};

	resolver_frame(session->resolver, &context, address, false, frame);
}

const struct stack *session_stack(struct session *session, unsigned lookup)
{
	struct session_private *run = session->run;
	const struct session_options *options = session->options;
	const struct step *step = &run->step;
	struct stack *stack = &run->stack;

	if (!session_has_stacks(session, step->record.event)) {
		find_frame(session, step->sample.cpumode, step->sample.ip, lookup, &run->ip_frame);
		*stack = (struct stack){&run->ip_frame, 1,
					step->sample.cpumode != PERF_RECORD_MISC_USER, false};
		return stack;
	}

	const struct stack *whole = stack_build(&session->stacks, run->sampled_event, &step->sample,
						step->thread->process,
						lookup | (options->inlines ? LOOKUP_INLINES : 0));

	if (likely(!options->max_stack || whole->count <= options->max_stack))
		return whole;
	/* It is the user's limit that ends this stack, not the end of the dump. */
	*stack = (struct stack){whole->frames, options->max_stack,
				min_u64(whole->kernel_count, options->max_stack), false};
	return stack;
}

struct frame session_ip_frame(struct session *session, unsigned lookup)
{
	const struct sample *sample = &session->run->step.sample;
	struct frame frame;

	find_frame(session, sample->cpumode, sample->ip, lookup, &frame);
	return frame;
}

/* Where the kernel's addresses begin depends on the architecture, so the mappings decide. */
struct frame session_frame_at(struct session *session, uint64_t address, unsigned lookup)
{
	const struct process *process = session->run->step.thread->process;
	bool in_user = machine_mapping(session->machine, process, PERF_RECORD_MISC_USER, address) ||
		       !address_space_find(&session->machine->kernel, address);
	struct frame frame;

	find_frame(session, in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL, address,
		   lookup, &frame);
	return frame;
}
