/*
 * The calls table. session/calls.h pairs calls with returns. The table also has a row for a jump to
 * the start of another function, for the function that a trace starts in, and for a gap in a trace.
 */
#include "script/export/private.h"

#define MOST_OPEN_CALLS                                                                            \
	16384 /* functions that jump to each other for ever must not fill memory                   \
	       */

enum call_flag {
	CALL_NOT_SEEN = 1,
	RETURN_NOT_SEEN = 2,
	CALL_IS_JUMP = 4,
};

static struct open_call *innermost(struct export_thread *thread)
{
	return &thread->open_calls.items[thread->open_calls.count - 1];
}

static void begin_call(struct export *export, struct export_thread *thread,
		       struct address_ids address, size_t depth, unsigned flags)
{
	struct open_call call = {.id = ++export->last_id.call,
				 .parent_path =
					 thread->open_calls.count ? innermost(thread)->path : 0,
				 .symbol = address.symbol,
				 .time = thread->last_time,
				 .sample = export->last_id.sample,
				 .before = thread->counts,
				 .depth = depth,
				 .flags = flags};

	call.path = export_call_path(export, &call.parent_path, address);
	vector_push(&thread->open_calls, call);
}

static void end_call(struct export *export, struct export_thread *thread, uint64_t sample,
		     bool returned)
{
	struct open_call call = thread->open_calls.items[--thread->open_calls.count];
	uint64_t parent = thread->open_calls.count ? innermost(thread)->id : 0;

	put_row(export, "call_return_table", column(call.id), column(thread->id),
		column(thread->program_id), column(call.path), column(call.time),
		column(thread->last_time), column(thread->counts.branches - call.before.branches),
		column(call.sample), column(sample), column(call.parent_path),
		column(call.flags | (returned ? 0 : RETURN_NOT_SEEN)), column(parent),
		column(thread->counts.instructions - call.before.instructions),
		column(thread->counts.cycles - call.before.cycles));
}

void export_end_calls(struct export *export, struct export_thread *thread)
{
	while (thread->open_calls.count)
		end_call(export, thread, 0, false);
	vector_free(&thread->open_calls);
	calls_free(&thread->calls);
}

/* Only the outermost of the calls that end has returned. Returns false if none ends. */
static bool end_calls_below(struct export *export, struct export_thread *thread, size_t depth)
{
	size_t before = thread->open_calls.count;

	while (thread->open_calls.count && innermost(thread)->depth > depth) {
		const struct open_call *call = innermost(thread);

		end_call(export, thread, export->last_id.sample,
			 call->depth == depth + 1 &&
				 !(call->flags & (CALL_IS_JUMP | CALL_NOT_SEEN)));
	}
	return thread->open_calls.count < before;
}

/* A return to an address that no open call would return to. */
static void follow_lone_return(struct export *export, struct export_thread *thread, size_t depth,
			       struct address_ids from, struct address_ids to)
{
	uint64_t sample = export->last_id.sample;

	while (innermost(thread)->flags & CALL_IS_JUMP)
		end_call(export, thread, sample, false);
	if (innermost(thread)->symbol != from.symbol) {
		if (innermost(thread)->symbol != to.symbol)
			begin_call(export, thread, to, depth, CALL_NOT_SEEN);
		begin_call(export, thread, from, depth, CALL_NOT_SEEN);
		end_call(export, thread, sample, true);
	} else if (thread->open_calls.count == 1) {
		end_call(export, thread, sample, true);
	} else {
		begin_call(export, thread, to, depth, CALL_IS_JUMP); /* as a retpoline does */
	}
}

void export_follow_branch(struct export *export, struct export_thread *thread,
			  const struct branch_info *branch, struct address_ids from,
			  struct address_ids to)
{
	const struct sample *sample = &export->script->step->sample;
	uint64_t id = export->last_id.sample;

	if (thread->open_calls.count >= MOST_OPEN_CALLS)
		export_end_calls(export, thread);
	thread->last_time = sample->time;
	if (!thread->open_calls.count)
		begin_call(export, thread, from.ip ? from : to, 0, CALL_NOT_SEEN);
	thread->counts.branches++;
	thread->counts.instructions += branch->instructions;
	thread->counts.cycles += branch->cycles;
	if (innermost(thread)->is_untraced)
		end_call(export, thread, id, true);

	const call_list *calls = calls_follow(&thread->calls, sample, branch, (uint32_t)id);
	size_t depth = calls->count;
	bool is_call = depth && calls->items[depth - 1].caller == (uint32_t)id;
	bool has_returned = end_calls_below(export, thread, depth - is_call);

	if (is_call) {
		begin_call(export, thread, to, depth, 0);
	} else if (branch->flags & BRANCH_FLAG_RETURN) {
		if (!has_returned && from.ip && to.ip)
			follow_lone_return(export, thread, depth, from, to);
	} else if (branch->flags & (BRANCH_FLAG_CALL | BRANCH_FLAG_TRACE_BEGIN)) {
		return;
	} else if (branch->flags & BRANCH_FLAG_TRACE_END) {
		begin_call(export, thread, (struct address_ids){0}, depth, 0);
		innermost(thread)->is_untraced = true;
	} else if (to.is_named && !to.offset && to.symbol != from.symbol) {
		begin_call(export, thread, to, depth, CALL_IS_JUMP);
	}
}
