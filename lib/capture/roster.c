#include "capture/roster.h"

#include "base/diag.h"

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
		int pid = system_process_of(*task);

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
		add_processes_of(&settings->pids, pids);
		add_processes_of(&settings->tids, pids);
		number_set_sort(pids);
	} else if (roster->plan->only_cgroup) {
		system_walk_cgroups(roster->plan->only_cgroup, add_members, pids);
	} else {
		system_processes(pids);
	}
}

void roster_describe(struct roster *roster, int pid, struct buffer *out)
{
	if (pid <= 0)
		return;
	existing_process(&roster->scan, pid, out);
	if (roster->watches)
		map_put_number(&roster->known, (uint32_t)pid, 1);
}

/* Dead processes stay known, for their last samples. There are no more of them than pids. */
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
	} else if (record->type == PERF_RECORD_COMM && comm_parse(record, &comm) && comm.exec) {
		map_put_number(&roster->known, (uint32_t)comm.pid, 1);
	}
}
