/*
 * Samples from the flow of control on one CPU, or in one thread: what PT, BTS and CoreSight share.
 *
 * A decoder says which instructions ran and then which branch ended them. The flow counts them,
 * keeps each thread's history and makes the samples that were asked for. Its pointers into the
 * machine go stale with each replayed record, so call flow_set_task() at the start of each run.
 */
#pragma once

#include "decode/decoding.h"
#include "decode/history.h"

/* The kinds of branch that perf has names for. */
#define FLOW_JUMP BRANCH_FLAG_BRANCH
#define FLOW_CONDITIONAL (BRANCH_FLAG_BRANCH | BRANCH_FLAG_CONDITIONAL)
#define FLOW_CALL (BRANCH_FLAG_BRANCH | BRANCH_FLAG_CALL)
#define FLOW_RETURN (BRANCH_FLAG_BRANCH | BRANCH_FLAG_RETURN)
#define FLOW_SYSCALL (FLOW_CALL | BRANCH_FLAG_SYSCALLRET)
#define FLOW_INTERRUPT (FLOW_CALL | BRANCH_FLAG_ASYNC | BRANCH_FLAG_INTERRUPT)
#define FLOW_BEGIN (BRANCH_FLAG_BRANCH | BRANCH_FLAG_TRACE_BEGIN)
#define FLOW_END (BRANCH_FLAG_BRANCH | BRANCH_FLAG_TRACE_END)

enum flow_event {
	FLOW_BRANCHES,
	FLOW_INSTRUCTIONS,
	FLOW_CYCLES,
	FLOW_TRANSACTIONS,
	FLOW_EVENTS
};

/* What all flows of a stream share. It is the first member of the decoding's `shared`. */
struct flows {
	struct decoding *decoding;
	const struct event *events[FLOW_EVENTS]; /* NULL unless asked for */
	uint32_t branch_filter;                  /* a branch sample needs one of these flags */
	bool keeps_calls, keeps_branches;
	uint64_t period;
	bool period_is_time;
	struct map histories;  /* by tid */
	size_t histories_kept; /* when those of dead threads were last dropped */
	struct buffer chain, branch_stack;
};

struct flow {
	struct flows *flows;
	struct sample sample; /* its task, CPU and time are the current ones */
	const struct process *process;
	struct history *history;
	uint32_t sticky_flags;         /* added to every sample's */
	uint64_t instructions, cycles; /* so far */
	uint64_t due;                  /* the count of the next instruction to sample */
	uint64_t due_time, instructions_at_time;
	struct {
		uint64_t instructions, cycles;
	} sampled[FLOW_EVENTS];
};

/* An instruction, or a point between two if it has no bytes. */
struct insn {
	uint64_t ip;
	uint32_t flags; /* of the branch that it took, or 0 */
	struct span bytes;
};

/* Adds the events that the options ask for. */
void flows_init(struct flows *flows, struct decoding *decoding);
void flows_free(struct flows *flows);
/* For a struct decoder. */
bool flows_amend_sample(struct decoding *decoding, const struct event *event,
			struct sample *sample);
void flows_thread_exited(struct decoding *decoding);

void flow_init(struct flow *flow, struct flows *flows, int32_t cpu);
void flow_set_task(struct flow *flow, struct task task);
void flow_set_time(struct flow *flow, uint64_t time);

/*
 * Counts off instructions from the `*left` that have run. It stops and returns true after one that
 * is due, which the caller then passes to flow_sample_instruction().
 */
static inline bool flow_count(struct flow *flow, uint64_t *left)
{
	if (likely(flow->instructions + *left < flow->due)) {
		flow->instructions += *left;
		return false;
	}
	*left -= flow->due - flow->instructions;
	flow->instructions = flow->due;
	return true;
}

void flow_sample_instruction(struct flow *flow, const struct insn *insn);
/* Makes a sample of that event, if it was asked for. */
void flow_sample(struct flow *flow, enum flow_event which, const struct insn *insn,
		 uint64_t target);
/* The same for an event with RAW data of its own. */
void flow_sample_raw(struct flow *flow, const struct event *event, uint64_t ip, struct span raw);

/* A branch that was taken. A call returns to `next`. */
static inline void flow_branch(struct flow *flow, const struct insn *insn, uint64_t target,
			       uint64_t next)
{
	const struct flows *flows = flow->flows;

	if (insn->flags & flows->branch_filter)
		flow_sample(flow, FLOW_BRANCHES, insn, target);
	if (unlikely(flows->keeps_branches))
		history_branch(flow->history, insn->ip, target, insn->flags | flow->sticky_flags);
	if (!flows->keeps_calls)
		return;
	/* The return from a call out of the traced code is not seen, and neither is the callee. */
	if ((insn->flags & (BRANCH_FLAG_CALL | BRANCH_FLAG_TRACE_END)) == BRANCH_FLAG_CALL &&
	    target != next)
		history_call(flow->history, next);
	else if (insn->flags & BRANCH_FLAG_RETURN)
		history_return(flow->history, target);
}

static inline void flow_begin(struct flow *flow, uint64_t ip)
{
	flow_branch(flow, &(struct insn){.flags = FLOW_BEGIN}, ip, 0);
}

/* Both forget the thread's history, which a gap makes wrong. */
void flow_gap(struct flow *flow);
void flow_error(struct flow *flow, enum trace_error_code code, uint64_t ip);
