#include "split/tasks.h"

#include "machine/synthesize.h"

struct synthesis {
	struct piece_tasks *tasks;
	const struct machine *machine;
	const struct event *first;
	struct buffer *out;
};

static void set_namespaces(struct piece_tasks *tasks, uint32_t tid, uint8_t *copy)
{
	free(map_get(&tasks->namespaces, tid));
	map_put(&tasks->namespaces, tid, copy);
}

void piece_tasks_learn(struct piece_tasks *tasks, const struct record *record)
{
	struct cursor body = record_body(record);
	struct task_record task;

	if (record->type == PERF_RECORD_NAMESPACES) {
		uint8_t *copy = memory_copy(record_bytes(record));

		if (record->event && record->event->layout.trailer_time)
			store_u64(copy + record->size - record->event->layout.trailer_time, 0);
		cursor_skip(&body, sizeof(uint32_t));
		set_namespaces(tasks, cursor_u32(&body), copy);
	} else if (record->type == PERF_RECORD_EXIT && task_parse(record, &task)) {
		set_namespaces(tasks, (uint32_t)task.tid, NULL);
		map_remove(&tasks->restarted, (uint32_t)task.tid);
	}
}

bool piece_tasks_continues(struct piece_tasks *tasks, const struct record *record, bool is_activity)
{
	uint64_t time = is_activity ? 0 : record_time(record) ?: tasks->last_time;
	bool continues = time && time == tasks->last_time;

	tasks->last_time = time;
	return continues;
}

void piece_tasks_skip(struct piece_tasks *tasks, const struct record *record)
{
	struct task_record task;
	struct comm_record comm;

	if (record->type == PERF_RECORD_FORK && task_parse(record, &task) && !task.synthesized &&
	    task.pid == task.tid)
		map_put_number(&tasks->restarted, (uint32_t)task.pid, 1);
	else if (record->type == PERF_RECORD_COMM && comm_parse(record, &comm) && comm.exec)
		map_put_number(&tasks->restarted, (uint32_t)comm.pid, 1);
}

/* Adds the id to the set, and returns whether it was missing. */
static bool is_new(struct map *known, int32_t id)
{
	if (id == -1 || map_get_number(known, (uint32_t)id))
		return false;
	map_put_number(known, (uint32_t)id, 1);
	return true;
}

static void describe_thread(const struct synthesis *to, int32_t tid)
{
	const uint8_t *namespaces = map_get(&to->tasks->namespaces, (uint32_t)tid);

	if (!is_new(&to->tasks->threads, tid))
		return;
	synthesize_comm(machine_find_thread(to->machine, tid), to->first, to->out);
	if (namespaces)
		buffer_put(to->out, namespaces, record_size_at(namespaces));
}

/* The machine has already applied the record, so at an exec we describe the old image. */
static void describe_process(const struct synthesis *to, int32_t pid, bool at_exec)
{
	const struct process *process = machine_find_process(to->machine, pid);

	if (!is_new(&to->tasks->processes, pid) || !process)
		return;
	describe_thread(to, pid);
	synthesize_mmaps(process, &process->before_exec, to->first, to->out);
	/* If the pieces are merged again, only an exec tells a reader that this is a new process.
	 */
	if (!at_exec &&
	    (process->before_exec.root || map_get_number(&to->tasks->restarted, (uint32_t)pid)))
		synthesize_exec(to->machine, process, to->first, to->out);
	else
		synthesize_mmaps(process, &process->space, to->first, to->out);
	map_remove(&to->tasks->restarted, (uint32_t)pid);
}

static void describe(const struct synthesis *to, int32_t pid, int32_t tid, bool at_exec)
{
	describe_process(to, pid, at_exec);
	describe_thread(to, tid);
}

static void synthesize_fork(const struct synthesis *to, const struct task_record *fork)
{
	describe(to, fork->parent_pid, fork->parent_tid, false);
	if (fork->synthesized || fork->pid != fork->tid)
		describe_process(to, fork->pid, false);
	(void)is_new(&to->tasks->processes, fork->pid);
	if (fork->synthesized)
		describe_thread(to, fork->tid);
	(void)is_new(&to->tasks->threads, fork->tid);
}

static void describe_at(const struct synthesis *to, int32_t pid, int32_t tid, bool at_exec,
			uint64_t time)
{
	size_t end = to->out->size, offset = to->first->layout.trailer_time;

	describe(to, pid, tid, at_exec);
	while (offset && end < to->out->size) {
		const uint8_t *record = to->out->data + end;

		end += record_size_at(record);
		if (load_u32(record) != PERF_RECORD_NAMESPACES) /* its trailer is another event's */
			store_u64(to->out->data + end - offset, time);
	}
}

/* The id that a record is about need not be that of the task that wrote it. */
static void synthesize_subject(const struct synthesis *to, const struct record *record)
{
	struct task_record task;
	struct comm_record comm;
	struct mmap_record mmap;

	if (record->type == PERF_RECORD_FORK && task_parse(record, &task))
		synthesize_fork(to, &task);
	else if (record->type == PERF_RECORD_EXIT && task_parse(record, &task))
		describe(to, task.pid, task.tid, false);
	else if (record->type == PERF_RECORD_COMM && comm_parse(record, &comm))
		describe_at(to, comm.pid, comm.tid, comm.exec, record_time(record));
	else if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
		 mmap_parse(record, &mmap))
		describe_at(to, mmap.pid, mmap.tid, false, record_time(record));
}

void piece_tasks_synthesize(struct piece_tasks *tasks, const struct session *session,
			    const struct step *step, struct buffer *out)
{
	if (!step->record.event)
		return;

	const struct synthesis to = {tasks, session->machine, session->header->events.items[0],
				     out};

	if (unlikely(step->record.type != PERF_RECORD_SAMPLE))
		synthesize_subject(&to, &step->record);
	describe(&to, step->thread->pid, step->thread->tid, false);
}

void piece_tasks_restart(struct piece_tasks *tasks)
{
	map_free(&tasks->threads);
	map_free(&tasks->processes);
}

void piece_tasks_free(struct piece_tasks *tasks)
{
	piece_tasks_restart(tasks);
	map_free(&tasks->restarted);
	map_free_with_values(&tasks->namespaces);
}
