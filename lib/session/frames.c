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

static bool chain_may_miss_ip(const struct event *event, const struct step *step)
{
	return (event->attr.precise_ip || (step->record.misc & PERF_RECORD_MISC_EXACT_IP) ||
		event_has_lbr_stacks(event)) &&
	       event_has(event, PERF_SAMPLE_IP);
}

static inline struct words build_chain(struct session *session)
{
	const struct session_private *run = session->run;

	return chain_build(&session->stacks.chains, run->sampled_event, &run->step.sample,
			   run->step.thread->process);
}

struct words session_chain(struct session *session)
{
	const struct session_private *run = session->run;

	if (!session_has_stacks(session, run->step.record.event))
		return (struct words){0};
	return build_chain(session);
}

static inline const struct stack *whole_stack(struct session *session, struct words chain,
					      unsigned lookup, bool from_ip)
{
	const struct step *step = &session->run->step;
	const struct process *process = step->thread->process;
	const struct stack *stack =
		stack_of_chain(&session->stacks, chain, &step->sample, process, lookup);

	if (from_ip && unlikely(chain_may_miss_ip(session->run->sampled_event, step)))
		stack_start_at_ip(&session->stacks, &step->sample, process, lookup);
	return stack;
}

const struct stack *session_whole_stack(struct session *session, unsigned lookup, bool from_ip)
{
	return whole_stack(session, build_chain(session), lookup, from_ip);
}

const struct stack *session_stack_of(struct session *session, struct words chain, unsigned lookup,
				     bool from_ip)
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

	const struct stack *whole = whole_stack(
		session, chain, lookup | (options->inlines ? LOOKUP_INLINES : 0), from_ip);

	if (unlikely(options->hide_kernel) && whole->kernel_count < whole->count) {
		*stack = (struct stack){whole->frames + whole->kernel_count,
					whole->count - whole->kernel_count, 0, whole->cut};
		whole = stack;
	}
	if (likely(!options->max_stack || whole->count <= options->max_stack))
		return whole;
	/* It is the user's limit that ends this stack, not the end of the dump. */
	*stack = (struct stack){whole->frames, options->max_stack,
				min_u64(whole->kernel_count, options->max_stack), false};
	return stack;
}

const struct stack *session_stack(struct session *session, unsigned lookup)
{
	return session_stack_of(session, session_chain(session), lookup, false);
}

const struct stack *session_stack_from_ip(struct session *session, unsigned lookup)
{
	return session_stack_of(session, session_chain(session), lookup, true);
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
	const struct step *step = &session->run->step;
	const struct process *process = step->thread->process;
	bool in_user = machine_mapping(session->machine, process, PERF_RECORD_MISC_USER, address) ||
		       !address_space_find(&session->machine->kernel, address);
	unsigned cpumode = in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
	struct frame frame;

	if (unlikely(cpumode_is_guest(step->sample.cpumode)))
		cpumode = PERF_RECORD_MISC_GUEST_KERNEL;
	find_frame(session, cpumode, address, lookup, &frame);
	return frame;
}

const struct mapping *session_mapping_of(struct session *session, const struct frame *frame)
{
	const struct step *step = &session->run->step;
	unsigned kernel = cpumode_is_guest(step->sample.cpumode) ? PERF_RECORD_MISC_GUEST_KERNEL
								 : PERF_RECORD_MISC_KERNEL;

	if (!frame->place->dso->id)
		return NULL;
	return machine_mapping(session->machine, step->thread->process,
			       frame->place->dso->in_kernel ? kernel : PERF_RECORD_MISC_USER,
			       frame->ip);
}
