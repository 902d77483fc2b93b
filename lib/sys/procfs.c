#include "sys/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "base/parse.h"

#define LONGEST_RANGE 65536
#define CLONE_CPU_TIME (NS_PER_MS / 2) /* many times what making a thread takes */
#define CLONE_TIMEOUT (100 * NS_PER_MS)
#define CLONE_POLL_US 500

static int compare_numbers(const void *a, const void *b)
{
	int left = *(const int *)a, right = *(const int *)b;

	return (left > right) - (left < right);
}

void number_set_sort(number_set *set)
{
	size_t kept = 0;

	vector_sort(set, compare_numbers);
	vector_for_each(number, set) {
		if (!kept || set->items[kept - 1] != *number)
			set->items[kept++] = *number;
	}
	set->count = kept;
}

int number_set_find(const number_set *set, int number)
{
	if (!set->count)
		return -1;

	const int *found = bsearch(&number, set->items, set->count, sizeof(int), compare_numbers);

	return found ? (int)(found - set->items) : -1;
}

bool number_set_parse(number_set *set, const char *text, bool allow_ranges)
{
	number_ranges ranges = {0};
	bool valid = (allow_ranges || !strchr(text, '-')) && parse_ranges(text, &ranges);

	vector_for_each(range, &ranges) {
		valid &= range->last < INT_MAX && range->last - range->first <= LONGEST_RANGE;
		for (uint64_t number = range->first; valid && number <= range->last; number++)
			vector_push(set, (int)number);
	}
	number_set_sort(set);
	vector_free(&ranges);
	return valid;
}

void number_set_read(number_set *set, const char *path)
{
	struct buffer text = {0};
	const char *at = fs_read(&text, "%s", path);

	for (uint64_t number; at && scan_decimal(&at, INT_MAX, &number); at += *at == '\n')
		vector_push(set, (int)number);
	number_set_sort(set);
	buffer_free(&text);
}

/* The number after `label`, which starts a line of a status file, or else 0. */
static uint64_t labelled_number(const char *text, const char *label)
{
	for (const char *at = text; at && (at = strstr(at, label)); at++) {
		if (at == text || at[-1] == '\n')
			return strtoull(at + strlen(label), NULL, 10);
	}
	return 0;
}

void procfs_online_cpus(number_set *cpus)
{
	struct buffer text = {0};
	const char *list = fs_read(&text, "/sys/devices/system/cpu/online");

	if (!list || !number_set_parse(cpus, list, true)) {
		cpus->count = 0;
		for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
			vector_push(cpus, (int)cpu);
	}
	buffer_free(&text);
}

static void add_numbered_entries(const char *path, number_set *set)
{
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		const char *name = entry->d_name;
		uint64_t number;

		if (scan_decimal(&name, INT_MAX, &number) && !*name)
			vector_push(set, (int)number);
	}
	(void)closedir(directory);
	number_set_sort(set);
}

void procfs_processes(number_set *pids)
{
	add_numbered_entries("/proc", pids);
}

/* True for a process that is not dumpable, such as ssh-agent. */
static bool forbids_inspection(int pid)
{
	char path[32], target;

	(void)snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, &target, 1) < 0 && errno == EACCES;
}

void procfs_processes_of_user(uid_t user, number_set *pids)
{
	number_set all = {0};
	struct buffer text = {0};

	procfs_processes(&all);
	vector_for_each(pid, &all) {
		const char *status = fs_read(&text, "/proc/%d/status", *pid);

		if (status && labelled_number(status, "Uid:") == user && *pid != getpid() &&
		    !(user == geteuid() && forbids_inspection(*pid)))
			vector_push(pids, *pid);
	}
	number_set_sort(pids);
	vector_free(&all);
	buffer_free(&text);
}

void procfs_threads(int pid, number_set *tids)
{
	char path[32];

	(void)snprintf(path, sizeof(path), "/proc/%d/task", pid);
	add_numbered_entries(path, tids);
}

int procfs_process_of(int tid)
{
	struct buffer text = {0};
	int pid = (int)labelled_number(fs_read(&text, "/proc/%d/status", tid), "Tgid:");

	buffer_free(&text);
	return pid;
}

/* The fields of a task's stat file that follow its name, which may hold anything: "S 1 ...". */
static const char *state_fields(struct buffer *text, int tid)
{
	const char *fields = fs_read(text, "/proc/%d/task/%d/stat", tid, tid);
	const char *name_end = fields ? strrchr(fields, ')') : NULL;

	return name_end && strlen(name_end) > 4 ? name_end + 2 : "X 0";
}

int procfs_parent_of(int pid)
{
	struct buffer text = {0};
	int parent = (int)strtol(state_fields(&text, pid) + 2, NULL, 10);

	buffer_free(&text);
	return parent;
}

void procfs_descendants(const number_set *ancestors, number_set *pids)
{
	number_set all = {0}, parents = {0}, generation = {0}, next = {0};

	procfs_processes(&all);
	vector_for_each(pid, &all) {
		bool is_left_out = *pid == getpid() || number_set_find(ancestors, *pid) >= 0;

		vector_push(&parents, is_left_out ? -1 : procfs_parent_of(*pid));
	}
	vector_for_each(pid, ancestors)
		vector_push(&next, *pid);
	while (next.count) {
		vector_free(&generation);
		generation = next;
		next = (number_set){0};
		for (size_t i = 0; i < parents.count; i++) {
			if (number_set_find(&generation, parents.items[i]) < 0)
				continue;
			parents.items[i] = -1;
			vector_push(&next, all.items[i]);
			vector_push(pids, all.items[i]);
		}
	}
	number_set_sort(pids);
	vector_free(&all);
	vector_free(&parents);
	vector_free(&generation);
}

uint64_t procfs_stack_start(int pid)
{
	struct buffer text = {0};
	const char *field = state_fields(&text, pid);

	/* In proc(5), the state is field 3 and startstack is field 28. */
	for (int number = 3; field && number < 28; number++)
		field = strchr(field + 1, ' ');

	uint64_t start = field ? strtoull(field, NULL, 10) : 0;

	buffer_free(&text);
	return start;
}

bool procfs_thread_is_blocked(int tid)
{
	struct buffer text = {0};
	char state = *state_fields(&text, tid);

	buffer_free(&text);
	return !strchr("RZX", state);
}

bool procfs_thread_is_alive(int tid)
{
	struct buffer text = {0};
	char state = *state_fields(&text, tid);

	buffer_free(&text);
	return state != 'Z' && state != 'X';
}

/* Gets the CPU time of a thread in state R or D. No other thread can be in clone(). */
static bool busy_time(struct buffer *text, int tid, uint64_t *time)
{
	char state = *state_fields(text, tid);

	if (state != 'R' && state != 'D')
		return false;

	const char *times = fs_read(text, "/proc/%d/task/%d/schedstat", tid, tid);

	*time = times ? strtoull(times, NULL, 10) : 0;
	return true;
}

void procfs_await_clones(const number_set *tids)
{
	struct busy_thread {
		int tid;
		uint64_t time;
	};
	VECTOR(struct busy_thread) busy = {0};
	struct buffer text = {0};
	uint64_t time;

	vector_for_each(tid, tids) {
		if (busy_time(&text, *tid, &time))
			vector_push(&busy, (struct busy_thread){*tid, time});
	}
	for (uint64_t start = monotonic_ns();
	     busy.count && monotonic_ns() - start < CLONE_TIMEOUT;) {
		size_t kept = 0;

		(void)usleep(CLONE_POLL_US);
		vector_for_each(thread, &busy) {
			if (busy_time(&text, thread->tid, &time) &&
			    time < thread->time + CLONE_CPU_TIME)
				busy.items[kept++] = *thread;
		}
		busy.count = kept;
	}
	vector_free(&busy);
	buffer_free(&text);
}

/* getpwnam() would load the name service's libraries, which a static build cannot rely on. */
bool procfs_find_user(const char *name, uid_t *user)
{
	const char *end = name;
	uint64_t number = 0;
	bool found = scan_decimal(&end, (uid_t)-2, &number) && !*end;
	FILE *users = found ? NULL : fopen("/etc/passwd", "re");

	*user = (uid_t)number;
	for (const struct passwd *entry; users && !found && (entry = fgetpwent(users));) {
		found = !strcmp(entry->pw_name, name);
		*user = entry->pw_uid;
	}
	if (users)
		(void)fclose(users);
	return found;
}

char *procfs_cgroup_root(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *root = NULL;

	if (!mounts)
		return NULL;
	/* The controller belongs to version 2 unless a version 1 hierarchy has claimed it. */
	for (const struct mntent *mount; (mount = getmntent(mounts));) {
		if (!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event")) {
			free(root);
			root = string_copy(mount->mnt_dir);
			break;
		}
		if (!root && !strcmp(mount->mnt_type, "cgroup2"))
			root = string_copy(mount->mnt_dir);
	}
	endmntent(mounts);
	return root;
}

void procfs_walk_cgroups(const char *directory, void (*visit)(void *context, const char *directory),
			 void *context)
{
	DIR *listing = opendir(directory);

	if (!listing)
		return;
	visit(context, directory);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;

		char *child = string_format("%s/%s", directory, entry->d_name);

		procfs_walk_cgroups(child, visit, context);
		free(child);
	}
	(void)closedir(listing);
}
