#include "record/known_tasks.h"

#include "base/diag.h"

/* An exited process may still have samples in another ring, so this many are remembered. */
#define EXITED_PIDS_KEPT 1024

enum {
	LIVE = 1,
	EXITED
};

void known_tasks_init(struct known_tasks *tasks, const struct record_plan *plan,
		      const struct settings *settings, const struct event *first)
{
	struct perf_event_attr side_band = plan_visible_attr(plan, plan->side_band);

	*tasks = (struct known_tasks){.plan = plan,
				      .settings = settings,
				      .scan = {.first = first,
					       .data_mappings = side_band.mmap_data,
					       .namespaces = side_band.namespaces},
				      .watches_cgroup = plan->only_cgroup};
}

void known_tasks_free(struct known_tasks *tasks)
{
	task_scan_reset(&tasks->scan);
	map_free(&tasks->known);
	vector_free(&tasks->exited);
}

static void add_members(void *pids, const char *cgroup)
{
	char *path = string_format("%s/cgroup.procs", cgroup);

	number_set_read(pids, path);
	free(path);
}

static void add_processes_of(const number_set *tids, number_set *pids)
{
	vector_for_each(tid, tids) {
		int pid = procfs_process_of(*tid);

		if (pid)
			vector_push(pids, pid);
	}
}

void known_tasks_list(struct known_tasks *tasks, int workload_pid, number_set *pids,
		      struct buffer *out)
{
	const struct settings *settings = tasks->settings;

	if (settings->sampling.launches) {
		encode_comm(out, tasks->scan.first,
			    &(struct comm_record){.pid = workload_pid,
						  .tid = workload_pid,
						  .name = diag_command()});
		if (tasks->scan.namespaces)
			vector_push(pids, workload_pid);
	} else if (settings->sampling.attaches) {
		settings_target_processes(settings, pids);
		add_processes_of(&settings->tids, pids);
		number_set_sort(pids);
	} else if (tasks->plan->only_cgroup) {
		procfs_walk_cgroups(tasks->plan->only_cgroup, add_members, pids);
	} else {
		procfs_processes(pids);
	}
}

void known_tasks_list_again(struct known_tasks *tasks, number_set *pids)
{
	const struct sampling *sampling = &tasks->settings->sampling;
	number_set known = {0};

	if (sampling->per_cpu) {
		known_tasks_list(tasks, 0, pids, NULL);
		return;
	}
	map_for_each(slot, &tasks->known) {
		if (slot->value == LIVE)
			vector_push(&known, (int)slot->key);
	}
	number_set_sort(&known);
	vector_for_each(pid, &known)
		vector_push(pids, *pid);
	if (!sampling->no_inherit)
		procfs_descendants(&known, pids);
	vector_free(&known);
}

void known_tasks_add(struct known_tasks *tasks, int pid)
{
	map_put_number(&tasks->known, (uint32_t)pid, LIVE);
}

/*
 * Forgetting pids bounds memory and lets a later process with the same pid be described. If the pid
 * has been reused already, that process is just described twice.
 */
static void forget_pid_later(struct known_tasks *tasks, uint32_t pid)
{
	if (map_get_number(&tasks->known, pid))
		map_put_number(&tasks->known, pid, EXITED);
	vector_push(&tasks->exited, pid);
	if (tasks->exited.count < 2 * EXITED_PIDS_KEPT)
		return;

	uint32_t *pids = tasks->exited.items;

	for (size_t i = 0; i < EXITED_PIDS_KEPT; i++) {
		map_remove(&tasks->known, pids[i]);
		pids[i] = pids[EXITED_PIDS_KEPT + i];
	}
	tasks->exited.count = EXITED_PIDS_KEPT;
}

void known_tasks_describe(struct known_tasks *tasks, int pid, struct buffer *out)
{
	size_t size = out->size;

	if (pid <= 0)
		return;
	synthesize_from_proc(&tasks->scan, pid, out);
	known_tasks_add(tasks, pid);
	if (out->size == size)
		forget_pid_later(tasks, (uint32_t)pid);
}

void known_tasks_watch(struct known_tasks *tasks, const struct record *record, struct buffer *out)
{
	struct task_record task;
	struct comm_record comm;

	if (record->type == PERF_RECORD_SAMPLE && record->event->layout.tid) {
		uint32_t pid = load_u32(record->data + record->event->layout.tid);

		if (!map_get_number(&tasks->known, pid)) {
			known_tasks_describe(tasks, (int)pid, out);
			task_scan_reset(&tasks->scan);
		}
	} else if (record->type == PERF_RECORD_FORK && task_parse(record, &task)) {
		if (tasks->watches_cgroup &&
		    !map_get_number(&tasks->known, (uint32_t)task.parent_pid)) {
			known_tasks_describe(tasks, task.parent_pid, out);
			task_scan_reset(&tasks->scan);
		}
		known_tasks_add(tasks, task.pid);
	} else if (record->type == PERF_RECORD_EXIT && task_parse(record, &task)) {
		if (task.pid == task.tid)
			forget_pid_later(tasks, (uint32_t)task.pid);
	} else if (record->type == PERF_RECORD_COMM && comm_parse(record, &comm) && comm.exec) {
		known_tasks_add(tasks, comm.pid);
	}
}
