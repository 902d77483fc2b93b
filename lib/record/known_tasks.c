#include "record/known_tasks.h"

#include "base/diag.h"

/* A dead process's last samples may still be in another ring, so this many stay known. */
#define DEPARTED_KEPT 1024

void roster_init(struct roster *roster, const struct plan *plan, const struct settings *settings,
		 const struct event *first)
{
	struct perf_event_attr carrier = plan_visible_attr(plan, plan->carrier);

	*roster = (struct roster){.plan = plan,
				  .settings = settings,
				  .scan = {.first = first,
					   .data_mappings = carrier.mmap_data,
					   .namespaces = carrier.namespaces},
				  .watches = plan->only_cgroup};
}

void roster_free(struct roster *roster)
{
	task_scan_reset(&roster->scan);
	map_free(&roster->known);
	vector_free(&roster->departed);
}

static void add_members(void *pids, const char *cgroup)
{
	char *path = string_format("%s/cgroup.procs", cgroup);

	number_set_read(pids, path);
	free(path);
}

static void add_processes_of(const number_set *tasks, number_set *pids)
{
	vector_for_each(task, tasks) {
		int pid = procfs_process_of(*task);

		if (pid)
			vector_push(pids, pid);
	}
}

void roster_list(struct roster *roster, int workload_pid, number_set *pids, struct buffer *out)
{
	const struct settings *settings = roster->settings;

	if (settings->sampling.launches) {
		build_comm(out, roster->scan.first,
			   &(struct comm_record){.pid = workload_pid,
						 .tid = workload_pid,
						 .name = diag_command()});
		if (roster->scan.namespaces)
			vector_push(pids, workload_pid);
	} else if (settings->sampling.attaches) {
		if (settings->user)
			procfs_processes_of_user(settings->uid, pids);
		add_processes_of(&settings->pids, pids);
		add_processes_of(&settings->tids, pids);
		number_set_sort(pids);
	} else if (roster->plan->only_cgroup) {
		procfs_walk_cgroups(roster->plan->only_cgroup, add_members, pids);
	} else {
		procfs_processes(pids);
	}
}

/*
 * Forgetting bounds the memory, and lets a later process with the same pid be described. One that
 * took the pid over in the meantime is merely described again.
 */
static void see_off(struct roster *roster, uint32_t pid)
{
	vector_push(&roster->departed, pid);
	if (roster->departed.count < 2 * DEPARTED_KEPT)
		return;

	uint32_t *pids = roster->departed.items;

	for (size_t i = 0; i < DEPARTED_KEPT; i++) {
		map_remove(&roster->known, pids[i]);
		pids[i] = pids[DEPARTED_KEPT + i];
	}
	roster->departed.count = DEPARTED_KEPT;
}

void roster_describe(struct roster *roster, int pid, struct buffer *out)
{
	size_t size = out->size;

	if (pid <= 0)
		return;
	existing_process(&roster->scan, pid, out);
	if (!roster->watches)
		return;
	map_put_number(&roster->known, (uint32_t)pid, 1);
	if (out->size == size)
		see_off(roster, (uint32_t)pid);
}

void roster_watch(struct roster *roster, const struct record *record, struct buffer *out)
{
	struct task_record task;
	struct comm_record comm;

	if (record->type == PERF_RECORD_SAMPLE && record->event->layout.tid) {
		uint32_t pid = load_u32(record->data + record->event->layout.tid);

		if (!map_get_number(&roster->known, pid)) {
			roster_describe(roster, (int)pid, out);
			task_scan_reset(&roster->scan);
		}
	} else if (record->type == PERF_RECORD_FORK && task_parse(record, &task)) {
		if (!map_get_number(&roster->known, (uint32_t)task.parent_pid)) {
			roster_describe(roster, task.parent_pid, out);
			task_scan_reset(&roster->scan);
		}
		map_put_number(&roster->known, (uint32_t)task.pid, 1);
	} else if (record->type == PERF_RECORD_EXIT && task_parse(record, &task)) {
		if (task.pid == task.tid)
			see_off(roster, (uint32_t)task.pid);
	} else if (record->type == PERF_RECORD_COMM && comm_parse(record, &comm) && comm.exec) {
		map_put_number(&roster->known, (uint32_t)comm.pid, 1);
	}
}
