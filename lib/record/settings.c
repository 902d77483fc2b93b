#include "record/settings.h"

#include <unistd.h>

#include "base/diag.h"
#include "base/parse.h"

#define MAX_RING_SIZE ((uint64_t)1 << 40)
#define MAX_MS (UINT64_MAX / 4 / NS_PER_MS)

const char *settings_parse_events(void *target, const char *argument)
{
	struct settings *settings = target;

	vector_push(&settings->event_options, (struct event_option){EVENT_OPTION_EVENTS, argument});
	return NULL;
}

const char *settings_parse_filter(void *target, const char *argument)
{
	struct settings *settings = target;

	vector_push(&settings->event_options, (struct event_option){EVENT_OPTION_FILTER, argument});
	return NULL;
}

const char *settings_parse_cgroups(void *target, const char *argument)
{
	struct settings *settings = target;

	if (!argument[strspn(argument, ",")])
		return "expected the name of a cgroup";
	vector_push(&settings->event_options,
		    (struct event_option){EVENT_OPTION_CGROUPS, argument});
	settings->has_cgroups = true;
	return NULL;
}

const char *settings_parse_call_graph(void *target, const char *argument)
{
	struct settings *settings = target;

	settings->call_graph_named = true;
	return sampling_parse_call_graph(&settings->sampling, argument);
}

const char *settings_parse_tasks(void *tasks, const char *argument)
{
	return number_set_parse(tasks, argument, false) && number_set_find(tasks, 0) < 0
		       ? NULL
		       : "expected ids with commas between them, such as 1200,1207";
}

const char *settings_parse_cpus(void *cpus, const char *argument)
{
	return number_set_parse(cpus, argument, true) ? NULL
						      : "expected a list of CPUs, such as 0,2-3";
}

const char *settings_parse_user(void *target, const char *argument)
{
	struct settings *settings = target;

	settings->user = argument;
	return procfs_find_user(argument, &settings->uid)
		       ? NULL
		       : "/etc/passwd has no such user; give the number that id -u prints";
}

const char *settings_parse_delay(void *target, const char *argument)
{
	static const char problem[] =
		"expected milliseconds, -1, or rising ranges such as 10-20,30-40";
	struct settings *settings = target;
	uint64_t time, previous = 0;

	settings->toggles.count = 0;
	settings->sampling.starts_disabled = true;
	if (!strcmp(argument, "-1"))
		return NULL;
	do {
		if (!scan_decimal(&argument, MAX_MS, &time) || time < previous)
			return problem;
		vector_push(&settings->toggles, time * NS_PER_MS);
		previous = time;
	} while (*argument++ == (settings->toggles.count % 2 ? '-' : ','));
	if (argument[-1] || (settings->toggles.count > 1 && settings->toggles.count % 2))
		return problem;
	if (settings->toggles.count == 1 && !time) {
		settings->toggles.count = 0;
		settings->sampling.starts_disabled = false;
	}
	return NULL;
}

const char *settings_parse_interval(void *target, const char *argument)
{
	uint64_t milliseconds;

	if (!scan_decimal(&argument, MAX_MS, &milliseconds) || *argument || !milliseconds)
		return "expected a number of milliseconds, 1 or more";
	((struct settings *)target)->interval = milliseconds * NS_PER_MS;
	return NULL;
}

static const char *parse_pages(const char *text, uint64_t *pages)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE), count;
	bool is_pages = !text[strspn(text, "0123456789.")];
	uint64_t unit = is_pages ? page_size : 1;

	if (!(is_pages ? parse_number : parse_size)(text, &count) || !count)
		return "expected a number of pages, or a size such as 512K or 8M";
	if (count > MAX_RING_SIZE / unit)
		return "the size is too large";
	for (*pages = 1; *pages * page_size < count * unit;)
		*pages *= 2;
	return NULL;
}

const char *settings_parse_ring_size(void *target, const char *argument)
{
	struct settings *settings = target;
	char *ring = string_copy(argument), *aux = strchr(ring, ',');
	const char *problem = NULL;

	if (aux) {
		*aux++ = '\0';
		problem = parse_pages(aux, &settings->sampling.aux_size);
		settings->sampling.aux_size *= (uint64_t)sysconf(_SC_PAGESIZE);
	}
	if (!problem && (*ring || !aux))
		problem = parse_pages(ring, &settings->ring_pages);
	free(ring);
	return problem;
}

const char *settings_parse_snapshot(void *target, const char *argument)
{
	struct settings *settings = target;
	uint64_t *size = &settings->sampling.snapshot_size;

	settings->sampling.snapshots = true;
	settings->snapshot_at_exit = argument && scan_char(&argument, 'e');
	return !argument || !*argument ||
			       (parse_size(argument, size) && *size && *size <= MAX_RING_SIZE)
		       ? NULL
		       : "expected e, a size such as 1M, or both";
}

static const char *find_conflict(const struct settings *settings)
{
	const struct sampling *sampling = &settings->sampling;

	if (!settings->command && !sampling->attaches && !sampling->per_cpu)
		return "nothing to record: give a command, or -p, -t, -u, -a, -C or -G";
	if (sampling->attaches && settings->has_cgroups)
		return "-G cannot be combined with -p, -t or -u";
	if (settings->user && (settings->pids.count || settings->tids.count))
		return "-u cannot be combined with -p or -t";
	if (settings->descendants && !settings->pids.count)
		return "--descendants adds the children of -p, which was not given";
	if (settings->keep_running && !settings->command)
		return "--keep-running applies to a command; attached processes always keep running";
	if (sampling->per_thread &&
	    (sampling->per_cpu || settings->cpus.count || settings->inherit_chosen))
		return "--per-thread cannot be combined with -a, -C, -G or --inherit";
	if (sampling->aux_size && sampling->snapshot_size > sampling->aux_size)
		return "the size of -S cannot exceed that of the AUX area in -m";
	if (settings->interval && !sampling->counting)
		return "-I sets the interval of --stat, which was not given";
	if (sampling->counting && (settings->off_cpu || sampling->overwrite))
		return "--stat takes no samples, so --off-cpu, --wall and --overwrite do not apply";
	if (settings->off_cpu && sampling->overwrite)
		return "--off-cpu and --wall need every context switch, and --overwrite discards them";
	if (sampling->starts_disabled && !settings->toggles.count && !settings->control)
		return "with -D -1 only --control can enable the events";
	if (!settings->buffer_size)
		return "--buffer must be more than 0";
	return NULL;
}

/* A pre-fork server's master does no work, so its profile would be empty with no hint why. */
static void mention_descendants(const struct settings *settings)
{
	number_set pids = {0};

	if (!settings->pids.count || settings->descendants || settings->sampling.no_inherit)
		return;
	procfs_descendants(&settings->pids, &pids);
	if (pids.count)
		diag_warn("-p leaves out %zu child process%s that already run%s; add --descendants "
			  "to record %s too",
			  pids.count, pids.count == 1 ? "" : "es", pids.count == 1 ? "s" : "",
			  pids.count == 1 ? "it" : "them");
	vector_free(&pids);
}

/* It comes after the user's last -e and --filter, but before a closing -G, which then covers it. */
static void add_clock_event(struct settings *settings)
{
	const struct event_option clock = {EVENT_OPTION_EVENTS, "cpu-clock"};
	size_t at = settings->event_options.count;

	vector_for_each(option, &settings->event_options) {
		if (option->kind == EVENT_OPTION_EVENTS &&
		    (strstr(option->text, "cpu-clock") || strstr(option->text, "task-clock")))
			return;
	}
	vector_push(&settings->event_options, clock);
	for (; at && settings->event_options.items[at - 1].kind == EVENT_OPTION_CGROUPS; at--) {
		settings->event_options.items[at] = settings->event_options.items[at - 1];
		settings->event_options.items[at - 1] = clock;
	}
}

const char *settings_complete(struct settings *settings)
{
	struct sampling *sampling = &settings->sampling;

	settings->off_cpu |= settings->wall;
	if (settings->wall)
		add_clock_event(settings);
	sampling->guests = guest_options_given(&settings->guests);
	sampling->attaches = settings->pids.count || settings->tids.count || settings->user;
	sampling->per_cpu = !sampling->attaches &&
			    (settings->all_cpus || settings->cpus.count || settings->has_cgroups);
	sampling->launches = settings->command && !sampling->attaches && !sampling->per_cpu;
	if (sampling->per_thread ||
	    (settings->tids.count && !settings->pids.count && !settings->inherit_chosen))
		sampling->no_inherit = true;
	if (sampling->attaches && settings->all_cpus)
		diag_warn("-a is ignored, because -p, -t or -u chooses the tasks");
	if (settings->off_cpu && settings->cpus.count)
		diag_warn("with -C, --off-cpu counts time on the other CPUs as blocked");
	mention_descendants(settings);
	return find_conflict(settings);
}

void settings_target_processes(const struct settings *settings, number_set *pids)
{
	if (settings->user)
		procfs_processes_of_user(settings->uid, pids);
	if (settings->descendants)
		procfs_descendants(&settings->pids, pids);
	vector_for_each(pid, &settings->pids) {
		int process = procfs_process_of(*pid);

		if (process)
			vector_push(pids, process);
	}
	number_set_sort(pids);
}

void settings_target_threads(const struct settings *settings, number_set *tids)
{
	number_set pids = {0};

	settings_target_processes(settings, &pids);
	vector_for_each(pid, &pids)
		procfs_threads(*pid, tids);
	vector_free(&pids);
	vector_for_each(tid, &settings->tids)
		vector_push(tids, *tid);
	number_set_sort(tids);
}

void settings_free(struct settings *settings)
{
	vector_free(&settings->event_options);
	vector_free(&settings->pids);
	vector_free(&settings->tids);
	vector_free(&settings->cpus);
	vector_free(&settings->toggles);
}
