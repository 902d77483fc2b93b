/* The rows of threads and their names. A sample's comm is the name of its process's program. */
#include "script/export/private.h"

#include "auxtrace/info.h"
#include "stream/sideband.h"

static void forget(struct export *export, int32_t tid)
{
	struct export_thread *state = map_get(&export->threads, (uint32_t)tid);

	if (!state)
		return;
	export_end_calls(export, state);
	map_remove(&export->threads, (uint32_t)tid);
	free(state);
}

/* Forgets the threads that `machine` has dropped, or all if it is NULL. */
static void forget_dropped(struct export *export, const struct machine *machine)
{
	VECTOR(int32_t) tids = {0};

	map_for_each(slot, &export->threads) {
		if (!machine || !machine_find_thread(machine, (int32_t)slot->key))
			vector_push(&tids, (int32_t)slot->key);
	}
	vector_for_each(tid, &tids)
		forget(export, *tid);
	vector_free(&tids);
}

void export_forget_threads(struct export *export)
{
	forget_dropped(export, NULL);
	map_free(&export->threads);
}

static struct comm_row comm_of(struct export *export, const struct thread *thread, uint64_t time)
{
	return (struct comm_row){.name = script_keep(export->script, span_of_string(thread->comm)),
				 .time = time};
}

static struct export_thread *state_of(struct export *export, const struct thread *thread)
{
	struct export_thread *state = map_get(&export->threads, (uint32_t)thread->tid);

	if (unlikely(!state)) {
		state = memory_new(struct export_thread);
		state->pid = thread->pid;
		state->tid = thread->tid;
		state->comm = comm_of(export, thread, 0);
		map_put(&export->threads, (uint32_t)thread->tid, state);
	}
	return state;
}

static void put_comm(struct export *export, struct comm_row *comm, uint64_t thread_id)
{
	comm->id = ++export->last_id.comm;
	put_row(export, "comm_table", column(comm->id), text_column(comm->name), column(thread_id),
		column(comm->time), column(comm->exec));
}

static void put_comm_thread(struct export *export, uint64_t comm_id, uint64_t thread_id)
{
	export->last_id.comm_thread++;
	put_row(export, "comm_thread_table", column(export->last_id.comm_thread), column(comm_id),
		column(thread_id));
}

static void put_thread(struct export *export, struct export_thread *state,
		       const struct export_thread *leader)
{
	state->id = ++export->last_id.thread;
	put_row(export, "thread_table", column(state->id), column(HOST_MACHINE_ID),
		column(leader->id), signed_argument(state->pid), signed_argument(state->tid));
}

struct export_thread *export_thread(struct export *export, const struct thread *thread)
{
	struct export_thread *state = state_of(export, thread), *leader = state;

	if (!export->has_machine)
		put_row(export, "machine_table", column(HOST_MACHINE_ID), signed_argument(-1),
			text_column(""));
	export->has_machine = true;
	if (thread->pid != thread->tid && thread->pid != -1) {
		leader = map_get(&export->threads, (uint32_t)thread->pid);
		if (!leader)
			leader = state_of(export, machine_thread(export->script->session->machine,
								 thread->pid, thread->pid));
	}

	struct comm_row *program = leader->program.name ? &leader->program : &leader->comm;

	if (!leader->id)
		put_thread(export, leader, leader);
	if (!program->id) {
		put_comm(export, program, leader->id);
		put_comm_thread(export, program->id, leader->id);
	}
	if (!state->id) {
		put_thread(export, state, leader);
		put_comm_thread(export, program->id, state->id);
	}
	if (!state->comm.id)
		put_comm(export, &state->comm, state->id);
	state->program_id = program->id;
	return state;
}

static void rename_thread(struct export *export, const struct comm_record *comm, uint64_t time)
{
	const struct thread *thread =
		machine_thread(export->script->session->machine, comm->pid, comm->tid);
	bool is_known = map_get(&export->threads, (uint32_t)comm->tid);
	struct export_thread *state = state_of(export, thread);

	if (comm->exec) {
		export_end_calls(export, state);
		state->program.name = NULL;
	} else if (is_known && time && !state->program.name) {
		/* A COMM without a time was synthesized, and gives a thread its first name. */
		state->program = state->comm;
	}
	state->comm = comm_of(export, thread, time);
	state->comm.exec = comm->exec;
}

static void end_calls_of(struct export *export, int32_t tid)
{
	struct export_thread *state = map_get(&export->threads, (uint32_t)tid);

	if (state)
		export_end_calls(export, state);
}

void export_follow_threads(struct export *export, const struct step *step)
{
	struct machine *machine = export->script->session->machine;
	const struct record *record = &step->record;
	struct auxtrace_error error;
	struct comm_record comm;
	struct task_record task;

	if (record->type == PERF_RECORD_COMM && comm_parse(record, &comm)) {
		rename_thread(export, &comm, step->sample.time);
	} else if (record->type == PERF_RECORD_FORK && task_parse(record, &task)) {
		if (task.synthesized && map_get(&export->threads, (uint32_t)task.tid))
			return;
		forget(export, task.tid);
		state_of(export, machine_thread(machine, task.pid, task.tid))->comm.time =
			step->sample.time;
	} else if (record->type == PERF_RECORD_EXIT && task_parse(record, &task)) {
		end_calls_of(export, task.tid);
		if (export->threads.count > 2 * machine->threads.count)
			forget_dropped(export, machine);
	} else if (record->type == RECORD_AUXTRACE_ERROR && auxtrace_error_parse(record, &error)) {
		end_calls_of(export, error.tid);
	}
}
