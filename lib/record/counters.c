#include "record/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/diag.h"
#include "stream/sample.h"

#define SPARE_DESCRIPTORS 16
#define MAX_RESCANS 8
#define TOGGLE_REPEATS 4
#define MAX_READ_SIZE (16 * KIB) /* the kernel refuses groups that would need more */

static bool reserve_descriptors(const struct record_plan *plan, size_t thread_count)
{
	struct rlimit limit;
	uint64_t each = 0;

	vector_for_each(planned, &plan->events)
		each += planned->cpus.count;
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return true;

	uint64_t needed = each * thread_count + SPARE_DESCRIPTORS;
	rlim_t wanted = max_u64(limit.rlim_max, 2 * needed);

	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, wanted}) == 0)
		return true;
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit) == 0 && needed <= limit.rlim_max)
		return true;
	diag_fail("%llu descriptors are needed, one for each event, CPU and thread, and the limit "
		  "on open files is %llu; raise it (ulimit -n), or record fewer events or threads",
		  (unsigned long long)needed, (unsigned long long)limit.rlim_max);
	return false;
}

/* The descriptor of the event's leader on `cpu`, among the counters from `first` on, or -1. */
static int leader_fd(const struct counters *counters, size_t first,
		     const struct planned_event *planned, int cpu)
{
	const struct planned_event *leader =
		planned - planned->index + planned_evsel(planned)->leader;

	for (size_t i = counters->all.count; i-- > first;) {
		if (counters->all.items[i].planned == leader && counters->all.items[i].cpu == cpu)
			return counters->all.items[i].fd;
	}
	return -1;
}

static bool open_counter(struct counters *counters, size_t first,
			 const struct planned_event *planned, int tid, int cpu)
{
	struct counter counter = {.cpu = cpu, .tid = tid, .planned = planned};
	bool in_cgroup = planned->cgroup_fd >= 0;
	int group = -1;

	counter.on = !planned_attr(planned)->disabled || planned_attr(planned)->enable_on_exec;
	if (planned_is_group_member(planned)) {
		group = leader_fd(counters, first, planned, cpu);
		if (group < 0)
			return true; /* the group does not exist on this CPU */
	}
	counter.fd = evlist_open(planned->list, planned->index,
				 in_cgroup ? planned->cgroup_fd : tid, cpu, group,
				 PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
	if (counter.fd < 0)
		return false;

	bool identified = ioctl(counter.fd, PERF_EVENT_IOC_ID, &counter.id) == 0;

	if (!identified)
		diag_fail("%s: cannot get the event's id: %s", planned_evsel(planned)->name,
			  strerror(errno));
	counter.kernel_id = counter.id;
	vector_push(&counters->all, counter);
	return identified;
}

/* It is not a failure if the thread has exited. */
static bool open_thread(struct counters *counters, const struct record_plan *plan, int tid)
{
	size_t first = counters->all.count;
	bool opened = true;

	vector_for_each(planned, &plan->events) {
		for (size_t i = 0; opened && i < planned->cpus.count; i++)
			opened =
				open_counter(counters, first, planned, tid, planned->cpus.items[i]);
	}
	if (!opened && errno != ESRCH)
		return false;
	if (counters->all.count > first)
		vector_push(&counters->tids, tid);
	return true;
}

/* Sets `fresh` to the target's threads that are not in `seen`, then adds them to `seen`. */
static void find_new_threads(const struct settings *settings, number_set *seen, number_set *fresh)
{
	size_t kept = 0;

	fresh->count = 0;
	settings_target_threads(settings, fresh);
	vector_for_each(tid, fresh) {
		if (number_set_find(seen, *tid) < 0)
			fresh->items[kept++] = *tid;
	}
	fresh->count = kept;
	vector_for_each(tid, fresh)
		vector_push(seen, *tid);
	number_set_sort(seen);
}

static void close_all(struct counters *counters)
{
	/* Close members first: closing a leader would leave its members running on their own. */
	while (counters->all.count)
		(void)close(counters->all.items[--counters->all.count].fd);
	counters->tids.count = 0;
}

/*
 * Closes every counter, but keeps the first thread's tracepoints open in `held`. The first open of
 * a tracepoint takes many milliseconds, during which more threads could start.
 */
static void close_for_retry(struct counters *counters, number_set *held)
{
	bool holds = held->count;

	vector_for_each(counter, &counters->all) {
		if (holds || counter->tid != counters->all.items[0].tid)
			break;
		/* A hardware event would compete for the PMU, and opens quickly anyway. */
		if (planned_attr(counter->planned)->type == PERF_TYPE_TRACEPOINT)
			vector_push(held, fcntl(counter->fd, F_DUPFD_CLOEXEC, 0));
	}
	close_all(counters);
}

/*
 * A thread that starts before its parent has our events does not inherit them, so we list the
 * threads again until no new one appears. We cannot tell which new threads did inherit. Duplicate
 * samples are dropped later (dedup.h). Duplicate counts cannot be, so --stat starts over.
 */
static bool attach(struct counters *counters, const struct record_plan *plan,
		   const struct settings *settings)
{
	bool inherits = !settings->sampling.no_inherit, opened = true;
	number_set seen = {0}, fresh = {0}, held = {0};

	find_new_threads(settings, &seen, &fresh);
	for (int scan = 0; opened && fresh.count && scan <= MAX_RESCANS; scan++) {
		if (scan && inherits && settings->sampling.counting) {
			close_for_retry(counters, &held);
			seen.count = 0;
			find_new_threads(settings, &seen, &fresh);
		} else if (scan && inherits) {
			counters->may_duplicate = true;
		}
		opened = reserve_descriptors(plan,
					     counters->tids.count + fresh.count + !!held.count);
		for (size_t i = 0; opened && i < fresh.count; i++)
			opened = open_thread(counters, plan, fresh.items[i]);
		/* A clone() that is under way has copied its events but is not listed yet. */
		procfs_await_clones(&fresh);
		find_new_threads(settings, &seen, &fresh);
	}
	if (opened && fresh.count && settings->sampling.counting)
		diag_warn("threads kept starting during the attach; a few may go uncounted");
	while (held.count)
		(void)close(held.items[--held.count]);
	vector_free(&held);
	vector_free(&seen);
	vector_free(&fresh);
	return opened;
}

static bool tasks_exist(const number_set *ids, const char *kind)
{
	vector_for_each(id, ids) {
		if (!procfs_process_of(*id)) {
			diag_fail("there is no %s %d", kind, *id);
			return false;
		}
	}
	return true;
}

bool counters_open(struct counters *counters, const struct record_plan *plan,
		   const struct settings *settings, int workload_pid)
{
	bool opened;

	if (settings->sampling.attaches)
		opened = tasks_exist(&settings->pids, "process") &&
			 tasks_exist(&settings->tids, "thread") && attach(counters, plan, settings);
	else
		opened = reserve_descriptors(plan, 1) &&
			 open_thread(counters, plan,
				     settings->sampling.launches ? workload_pid : -1);
	number_set_sort(&counters->tids);
	if (opened && !counters->all.count && settings->user)
		diag_fail("-u %s: this user has no process to record", settings->user);
	else if (opened && !counters->all.count)
		diag_fail("the target exited before it could be recorded");
	return opened && counters->all.count;
}

void counters_close(struct counters *counters)
{
	close_all(counters);
	vector_free(&counters->all);
	vector_free(&counters->tids);
}

void counters_read_baseline(const struct counters *counters)
{
	vector_for_each(counter, &counters->all)
		(void)counter_read(counter, &counter->baseline);
}

static void send_toggle(const struct counter *counter)
{
	if (ioctl(counter->fd, counter->on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) !=
	    0)
		diag_fail("%s: cannot %s the event: %s", planned_evsel(counter->planned)->name,
			  counter->on ? "enable" : "disable", strerror(errno));
}

static void toggle_counter(struct counter *counter, bool on)
{
	bool is_inherited = counter->tid >= 0 && planned_attr(counter->planned)->inherit;

	counter->on = on;
	counter->repeats_owed = is_inherited ? TOGGLE_REPEATS : 0;
	send_toggle(counter);
}

void counter_pause(const struct counter *counter, bool paused)
{
	struct counter changed = *counter;

	changed.on = !paused;
	if (counter->on)
		send_toggle(&changed);
}

void counters_start(const struct counters *counters)
{
	vector_for_each(counter, &counters->all) {
		const struct planned_event *planned = counter->planned;

		if (!planned->is_tracker && !planned_is_group_member(planned) &&
		    planned_attr(planned)->disabled)
			toggle_counter(counter, true);
	}
}

bool counters_repeat_toggles(const struct counters *counters)
{
	bool more = false;

	vector_for_each(counter, &counters->all) {
		if (!counter->repeats_owed)
			continue;
		send_toggle(counter);
		more |= --counter->repeats_owed > 0;
	}
	return more;
}

void counters_toggle_trackers(const struct counters *counters, bool on)
{
	vector_for_each(counter, &counters->all) {
		if (counter->planned->is_tracker)
			toggle_counter(counter, on);
	}
}

bool counters_toggle(const struct counters *counters, const char *name, bool on)
{
	bool found = false;

	vector_for_each(counter, &counters->all) {
		const struct planned_event *planned = counter->planned;

		if (planned->is_tracker || (name ? strcmp(name, planned_evsel(planned)->name) != 0
						 : planned_is_group_member(planned)))
			continue;
		toggle_counter(counter, on);
		found = true;
	}
	return found;
}

int counter_reopen(const struct counters *counters, struct counter *counter, bool has_ring)
{
	const struct planned_event *planned = counter->planned;
	struct open_args args = {planned->cgroup_fd, counter->cpu, -1,
				 planned->cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0};
	uint64_t id;

	if (planned_is_group_member(planned))
		args.group_fd = leader_fd(counters, 0, planned, counter->cpu);

	int fd = evsel_reopen(planned_evsel(planned), args);

	if (fd < 0)
		return errno;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
	    (has_ring && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, counter->fd) != 0)) {
		int error = errno;

		(void)close(fd);
		return error;
	}
	/* The ring's mapping may keep the old event alive. */
	(void)ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
	(void)counter_read(counter, &counter->carried);
	(void)close(counter->fd);
	counter->fd = fd;
	counter->kernel_id = id;
	if (counter->on)
		send_toggle(counter);
	return 0;
}

bool counter_read(const struct counter *counter, struct counter_reading *reading)
{
	uint64_t format = planned_attr(counter->planned)->read_format;
	uint8_t bytes[MAX_READ_SIZE];
	ssize_t size = read(counter->fd, bytes, sizeof(bytes));
	struct cursor cursor = cursor_over(span_of(bytes, size > 0 ? (size_t)size : 0));
	struct read_values values = read_values_parse(&cursor, format);
	const struct counter_reading carried = counter->carried;

	/* A group falls apart when its CPU goes offline, so a member's place in it can change. */
	for (size_t i = 0; !cursor.failed && i < values.count; i++) {
		struct read_value value = read_values_at(&values, i);

		if (format & PERF_FORMAT_GROUP && value.id != counter->kernel_id)
			continue;
		*reading = (struct counter_reading){
			carried.value + value.value, carried.time_enabled + values.time_enabled,
			carried.time_running + values.time_running, carried.lost + value.lost};
		return true;
	}
	return false;
}
