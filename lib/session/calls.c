#include "session/calls.h"

#include "auxtrace/info.h"
#include "stream/sideband.h"

#define MOST_CALLS 4096 /* calls that never return must not fill memory */

static void return_to(call_list *list, uint64_t address)
{
	for (size_t i = list->count; i--;) {
		if (list->items[i].return_address == address) {
			list->count = i;
			return;
		}
	}
}

call_list *calls_follow(struct calls *calls, const struct sample *branch,
			const struct branch_info *info, uint32_t caller)
{
	call_list *list = map_get(&calls->by_tid, (uint32_t)branch->tid);
	/* An interrupt comes before the instruction at ip, and returns to it. */
	uint64_t next = branch->ip + (info->flags & BRANCH_FLAG_ASYNC ? 0 : info->insn.size);

	if (!list) {
		list = memory_new(call_list);
		map_put(&calls->by_tid, (uint32_t)branch->tid, list);
	}
	if (info->flags & (BRANCH_FLAG_RETURN | BRANCH_FLAG_TRACE_BEGIN)) {
		return_to(list, branch->addr);
	} else if (info->flags & BRANCH_FLAG_CALL && branch->addr && branch->addr != next) {
		list->count %= MOST_CALLS;
		vector_push(list, (struct call){next, caller});
	}
	return list;
}

static void free_list(call_list *list)
{
	if (list)
		vector_free(list);
	free(list);
}

static void forget(struct calls *calls, int32_t tid)
{
	free_list(map_get(&calls->by_tid, (uint32_t)tid));
	map_remove(&calls->by_tid, (uint32_t)tid);
}

void calls_apply(struct calls *calls, const struct record *record)
{
	struct auxtrace_error error;
	struct task_record task;

	if (record->type == PERF_RECORD_EXIT && task_parse(record, &task))
		forget(calls, task.tid);
	else if (record->type == RECORD_AUXTRACE_ERROR && auxtrace_error_parse(record, &error))
		forget(calls, error.tid);
}

void calls_free(struct calls *calls)
{
	map_for_each(slot, &calls->by_tid)
		free_list(map_slot_pointer(slot));
	map_free(&calls->by_tid);
}
