#include "record/stack_dumps.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "stream/sample.h"
#include "stream/sideband.h"
#include "sys/perf_event.h"
#include "sys/procfs.h"

#define MAX_CACHED_THREADS 65536
/* Stock perf does not read a dump's last word. */
#define MARGIN 64

/* glibc keeps the head of the robust list in the thread's descriptor, at the top of its stack. */
static uint64_t thread_descriptor(int tid)
{
	void *head;
	size_t size;

	return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? (uintptr_t)head : 0;
}

static uint64_t stack_start(struct stack_dumps *dumps, int pid, int tid)
{
	uint64_t start = map_get_number(&dumps->stack_starts, (uint32_t)tid);

	if (start)
		return start;
	if (dumps->stack_starts.count == MAX_CACHED_THREADS)
		map_free(&dumps->stack_starts);
	start = (pid == tid ? procfs_stack_start(pid) : thread_descriptor(tid)) ?: UINT64_MAX;
	map_put_number(&dumps->stack_starts, (uint32_t)tid, start);
	return start;
}

static size_t used_size(struct stack_dumps *dumps, const struct sample *sample)
{
	const struct sample_regs *registers = &sample->extras.user_regs;
	size_t size = sample->extras.stack.size;
	size_t index = register_index(registers->mask, SP_REGISTER);

	if (!size || index >= registers->values.count)
		return size;

	/* On any other stack, the distance is larger than a dump. */
	uint64_t distance =
		stack_start(dumps, sample->pid, sample->tid) - words_at(registers->values, index);

	return distance < size ? min_u64(distance + MARGIN, size) : size;
}

void stack_dumps_trim(struct stack_dumps *dumps, struct record *record, uint8_t *data)
{
	struct sample sample;
	struct comm_record comm;
	struct task_record task;

	if (record->type == PERF_RECORD_COMM && comm_parse(record, &comm) && comm.exec)
		map_remove(&dumps->stack_starts, (uint32_t)comm.tid);
	if (record->type == PERF_RECORD_FORK && task_parse(record, &task))
		map_remove(&dumps->stack_starts, (uint32_t)task.tid);
	if (record->type != PERF_RECORD_SAMPLE ||
	    !event_has(record->event, PERF_SAMPLE_STACK_USER) || !sample_parse(record, &sample) ||
	    !sample.extras.stack_capacity)
		return;

	/* The layout is the size, the dump, the valid size, and then the later fields. */
	size_t used = used_size(dumps, &sample), kept = max_u64(round_up_8(used), 8);
	uint8_t *dump = data + (sample.extras.stack.data - data);
	const uint8_t *rest = dump + sample.extras.stack_capacity;

	memmove(dump + kept, rest, (size_t)(data + record->size - rest));
	store_u64(dump - sizeof(uint64_t), kept);
	store_u64(dump + kept, used);
	record->size -= (uint32_t)(sample.extras.stack_capacity - kept);
	record_set_size(data, (uint16_t)record->size);
}

void stack_dumps_free(struct stack_dumps *dumps)
{
	map_free(&dumps->stack_starts);
}
