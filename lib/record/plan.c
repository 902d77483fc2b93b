#include "record/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/diag.h"

#define OFF_CPU_STACK_SIZE 4096
#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static struct planned_event *add_event(struct record_plan *plan, struct evlist *list, size_t index)
{
	vector_push(&plan->events,
		    (struct planned_event){.list = list, .index = index, .cgroup_fd = -1});
	return &plan->events.items[plan->events.count - 1];
}

static void add_new_requests(struct record_plan *plan)
{
	while (plan->events.count < plan->user_list.evsels.count)
		add_event(plan, &plan->user_list, plan->events.count);
}

/* Configuring may split an event into several of one name. The new ones keep to its cgroup. */
static void pass_on_cgroups(struct record_plan *plan, size_t first_new)
{
	for (size_t i = first_new; i < plan->events.count; i++) {
		struct planned_event *part = &plan->events.items[i];

		for (size_t j = 0; j < first_new && !part->cgroup; j++) {
			const struct planned_event *whole = &plan->events.items[j];

			if (whole->cgroup &&
			    !strcmp(planned_evsel(whole)->name, planned_evsel(part)->name))
				part->cgroup = string_copy(whole->cgroup);
		}
	}
}

static bool is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

static char *cgroup_directory(const char *root, const char *name, size_t length)
{
	size_t root_length = strlen(root);
	bool has_root = length > root_length && !strncmp(name, root, root_length) &&
			name[root_length] == '/';

	return has_root ? memory_copy(span_of(name, length))
			: string_format("%s/%.*s", root, (int)length, name);
}

/* Names go to sources from `*next` up to `end` in turn. A lone name goes to all of them. */
static bool assign_cgroups(struct record_plan *plan, const char *names, size_t *next, size_t end)
{
	char *root = procfs_cgroup_root();
	bool lone = !strchr(names, ','), fits = *next < end;

	if (!root) {
		diag_fail("-G: no cgroup file system is mounted; mount cgroup2 on /sys/fs/cgroup");
		return false;
	}
	for (const char *name = names; *next < end && name;) {
		size_t length = strcspn(name, ",");

		if (length && !plan->events.items[*next].cgroup)
			plan->events.items[*next].cgroup = cgroup_directory(root, name, length);
		++*next;
		if (!lone) {
			name = name[length] ? name + length + 1 : NULL;
			fits = !name;
		}
	}
	free(root);
	if (!fits)
		diag_fail("-G %s: there are more cgroups than events; give one -e for each", names);
	return fits;
}

static bool select_events(struct record_plan *plan, const struct settings *settings)
{
	const char *early_cgroups = NULL; /* came before any -e, so they are for all events */
	size_t next = 0;

	vector_for_each(option, &settings->event_options) {
		bool done = true;

		if (option->kind == EVENT_OPTION_EVENTS)
			done = evlist_parse(&plan->user_list, option->text);
		else if (option->kind == EVENT_OPTION_FILTER)
			done = evlist_set_filter(&plan->user_list, option->text);
		else if (!plan->events.count && !early_cgroups)
			early_cgroups = option->text;
		else
			done = assign_cgroups(plan, option->text, &next, plan->events.count);
		if (!done)
			return false;
		add_new_requests(plan);
	}
	if (!evlist_configure(&plan->user_list, &settings->sampling))
		return false;

	size_t selected = plan->events.count;

	add_new_requests(plan);
	pass_on_cgroups(plan, selected);

	size_t end = plan->events.count;

	end -= end > 1 && is_dummy(planned_attr(&plan->events.items[end - 1]));
	return !early_cgroups || assign_cgroups(plan, early_cgroups, &next, end);
}

static void copy_side_band_flags(struct perf_event_attr *to, const struct perf_event_attr *from)
{
	to->mmap = from->mmap;
	to->mmap2 = from->mmap2;
	to->mmap_data = from->mmap_data;
	to->build_id = from->build_id;
	to->comm = from->comm;
	to->comm_exec = from->comm_exec;
	to->task = from->task;
	to->namespaces = from->namespaces;
	to->cgroup = from->cgroup;
	to->ksymbol = from->ksymbol;
	to->bpf_event = from->bpf_event;
	to->text_poke = from->text_poke;
}

/* The options that every event of a recording must share. */
static struct sampling common_sampling(const struct sampling *sampling)
{
	return (struct sampling){.period = 1,
				 .sample_cpu = sampling->sample_cpu,
				 .use_clock = sampling->use_clock,
				 .clock = sampling->clock,
				 .no_inherit = sampling->no_inherit,
				 .launches = sampling->launches,
				 .attaches = sampling->attaches,
				 .per_cpu = sampling->per_cpu};
}

static struct planned_event *add_internal_event(struct record_plan *plan, struct evlist *list,
						const char *spec, const struct sampling *sampling)
{
	if (!evlist_parse(list, spec) || !evlist_configure(list, sampling))
		return NULL;
	return add_event(plan, list, 0);
}

static bool add_off_cpu(struct record_plan *plan, const struct settings *settings)
{
	const struct sampling *chosen = &settings->sampling;
	struct sampling sampling = common_sampling(chosen);

	sampling.starts_disabled = chosen->starts_disabled;
	sampling.user_callchains = chosen->user_callchains;
	sampling.kernel_callchains = chosen->kernel_callchains;
	sampling.max_stack = chosen->max_stack;
	sampling.stack_size = chosen->stack_size;
	sampling.call_graph =
		chosen->call_graph == CALL_GRAPH_DWARF ? CALL_GRAPH_DWARF : CALL_GRAPH_FP;
#if defined(__x86_64__) || defined(__aarch64__)
	/* Frame pointers skip the function that called libc to block: the one that is wanted. */
	if (!settings->call_graph_named && !chosen->kernel_callchains) {
		sampling.call_graph = CALL_GRAPH_DWARF;
		sampling.stack_size = OFF_CPU_STACK_SIZE;
	}
#endif
	/* Switches happen in the kernel. Saying so rules out a fallback that would see none. */
	struct planned_event *planned =
		add_internal_event(plan, &plan->off_cpu_list, "context-switches:uk", &sampling);

	if (!planned)
		return false;

	struct evsel *request = planned_evsel(planned);

	copy_side_band_flags(&request->attr, &(struct perf_event_attr){0});
	/* Stock perf looks for unwind tables in the data mappings. */
	vector_for_each(other, &plan->user_list.evsels)
		other->attr.mmap_data |=
			other->attr.mmap && sampling.call_graph == CALL_GRAPH_DWARF;
	request->attr.context_switch = 1;
	request->attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_TIME | PERF_SAMPLE_TID;
	if (chosen->cgroups)
		request->attr.sample_type |= PERF_SAMPLE_CGROUP;
	free(request->name);
	request->name = string_copy("offcpu-time");
	plan->off_cpu = (int)plan->events.count - 1;
	return true;
}

static void adjust_attrs(struct record_plan *plan, const struct settings *settings)
{
	bool may_duplicate =
		(settings->pids.count || settings->user) && !settings->sampling.no_inherit;

	vector_for_each(planned, &plan->events) {
		struct perf_event_attr *attr = planned_attr(planned);

		/* Ids tell the off-CPU event from the others, and one twin from the other. */
		if (settings->off_cpu || (may_duplicate && !(attr->sample_type & PERF_SAMPLE_ID)))
			attr->sample_type = (attr->sample_type & ~(uint64_t)PERF_SAMPLE_ID) |
					    PERF_SAMPLE_IDENTIFIER;
		if (settings->no_bpf_events)
			attr->bpf_event = 0;
	}
}

static bool overwrites(const struct record_plan *plan)
{
	vector_for_each(planned, &plan->events) {
		if (planned_attr(planned)->write_backward)
			return true;
	}
	return false;
}

/* The tasks that any event follows need their names. */
static bool any_inherits(const struct record_plan *plan)
{
	vector_for_each(planned, &plan->events) {
		if (planned_attr(planned)->inherit && !planned->is_tracker)
			return true;
	}
	return false;
}

/* A tracker takes one more descriptor for each thread and CPU. */
static bool tracker_is_affordable(const struct record_plan *plan, size_t thread_count)
{
	struct rlimit limit;
	uint64_t each = thread_count * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);

	return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
	       each * (plan->events.count + 1) + 32 <= limit.rlim_max;
}

static bool add_hidden_tracker(struct record_plan *plan, const struct sampling *chosen)
{
	struct sampling sampling = common_sampling(chosen);
	struct planned_event *tracker =
		add_internal_event(plan, &plan->tracker_list, "dummy:u", &sampling);

	if (!tracker)
		return false;

	struct perf_event_attr *attr = planned_attr(tracker);
	struct perf_event_attr *side_band = planned_attr(&plan->events.items[plan->side_band]);

	tracker->is_tracker = true;
	attr->sample_type = side_band->sample_type & TRAILER_FIELDS;
	attr->sample_id_all = side_band->sample_id_all;
	attr->inherit = any_inherits(plan);
	copy_side_band_flags(attr, side_band);
	copy_side_band_flags(side_band, &(struct perf_event_attr){0});
	return true;
}

static bool arrange_tracker(struct record_plan *plan, const struct settings *settings,
			    size_t thread_count)
{
	for (size_t i = 0; i < plan->events.count; i++) {
		if (planned_attr(&plan->events.items[i])->comm)
			plan->side_band = i;
	}

	struct planned_event *side_band = &plan->events.items[plan->side_band];
	struct perf_event_attr *attr = planned_attr(side_band);
	struct perf_event_attr *first = planned_attr(&plan->events.items[0]);

	if (plan->side_band && is_dummy(attr) && planned_evsel(side_band)->leader < 0) {
		side_band->is_tracker = true;
		attr->write_backward = 0;
		attr->inherit = any_inherits(plan);
		/* Switches are as many as samples, and should age as samples do. */
		if (attr->context_switch && first->write_backward) {
			attr->context_switch = 0;
			first->context_switch = 1;
		}
		return true;
	}

	bool needed = settings->control || overwrites(plan) || attr->inherit < any_inherits(plan);
	/* Without times, only a shared ring keeps mappings and samples in order. */
	bool helps = attr->sample_type & PERF_SAMPLE_TIME;

	if (!needed && !(helps && tracker_is_affordable(plan, thread_count)))
		return true;
	return add_hidden_tracker(plan, &settings->sampling);
}

static bool choose_cpus(struct record_plan *plan, const struct settings *settings,
			number_set *online)
{
	const number_set *chosen = settings->cpus.count ? &settings->cpus : online;
	bool any = settings->sampling.counting && !settings->sampling.per_cpu && chosen == online;

	vector_for_each(cpu, chosen) {
		if (number_set_find(online, *cpu) < 0) {
			diag_fail("-C: CPU %d is not online; see /sys/devices/system/cpu/online",
				  *cpu);
			return false;
		}
	}
	vector_for_each(planned, &plan->events) {
		const struct evsel *request = planned_evsel(planned);
		number_set allowed = {0};
		bool limited = request->cpus && number_set_parse(&allowed, request->cpus, true);

		/* A task may map its files on one CPU and be sampled on another. */
		vector_for_each(cpu, planned->is_tracker ? online : chosen) {
			if (!any && (!limited || number_set_find(&allowed, *cpu) >= 0))
				vector_push(&planned->cpus, *cpu);
		}
		if (any)
			vector_push(&planned->cpus, -1);
		vector_free(&allowed);
		if (planned->is_tracker)
			continue;
		if (!planned->cpus.count)
			diag_warn("%s exists only on CPUs %s, which -C leaves out", request->name,
				  request->cpus);
		vector_for_each(cpu, &planned->cpus)
			vector_push(&plan->cpus, *cpu);
	}
	number_set_sort(&plan->cpus);
	if (!plan->cpus.count)
		diag_fail("none of the events exists on the chosen CPUs");
	return plan->cpus.count;
}

static bool open_cgroups(struct record_plan *plan)
{
	plan->only_cgroup = plan->events.items[0].cgroup;
	vector_for_each(planned, &plan->events) {
		bool ours = planned->is_tracker || planned->list != &plan->user_list;

		if (!ours && plan->only_cgroup &&
		    (!planned->cgroup || strcmp(planned->cgroup, plan->only_cgroup)))
			plan->only_cgroup = NULL;
		if (ours && !planned->cgroup && plan->only_cgroup)
			planned->cgroup = string_copy(plan->only_cgroup);
		if (!planned->cgroup)
			continue;
		planned->cgroup_fd = open(planned->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (planned->cgroup_fd < 0) {
			diag_fail("%s: cannot open the cgroup: %s; give its path below the mount "
				  "point, as /proc/PID/cgroup shows it",
				  planned->cgroup, strerror(errno));
			return false;
		}
	}
	return true;
}

/* Members follow their leader in the plan. */
static bool group_reads_counters(const struct record_plan *plan, const struct planned_event *leader)
{
	const struct planned_event *planned = leader,
				   *end = plan->events.items + plan->events.count;

	do {
		if (planned_attr(planned)->sample_type & PERF_SAMPLE_READ)
			return true;
	} while (++planned < end && planned_is_group_member(planned));
	return false;
}

bool plan_make(struct record_plan *plan, const struct settings *settings, size_t thread_count)
{
	const struct sampling *sampling = &settings->sampling;
	number_set online = {0};

	*plan = (struct record_plan){.off_cpu = -1};
	if (!select_events(plan, settings) || (settings->off_cpu && !add_off_cpu(plan, settings)))
		return false;
	plan->visible_count = plan->events.count;
	if (!sampling->counting) {
		adjust_attrs(plan, settings);
		if (!arrange_tracker(plan, settings, thread_count))
			return false;
	}
	vector_for_each(planned, &plan->events) {
		struct perf_event_attr *attr = planned_attr(planned);

		if (planned_is_group_member(planned))
			continue;

		bool starts_on = planned->is_tracker || !sampling->starts_disabled;

		/*
		 * Enabling later can miss a thread that is being made: see counters.h. But a
		 * sample that reads its counters would charge all of the attach to one stack.
		 */
		attr->disabled =
			!(sampling->attaches && starts_on) || group_reads_counters(plan, planned);
		attr->enable_on_exec = sampling->launches && starts_on;
	}
	procfs_online_cpus(&online);

	bool made = choose_cpus(plan, settings, &online) && open_cgroups(plan);

	vector_free(&online);
	return made;
}

struct perf_event_attr plan_visible_attr(const struct record_plan *plan, size_t planned)
{
	struct perf_event_attr attr = *planned_attr(&plan->events.items[planned]);

	if (planned == plan->side_band && plan->visible_count < plan->events.count)
		copy_side_band_flags(&attr, planned_attr(&plan->events.items[plan->visible_count]));
	return attr;
}

void plan_free(struct record_plan *plan)
{
	vector_for_each(planned, &plan->events) {
		if (planned->cgroup_fd >= 0)
			(void)close(planned->cgroup_fd);
		free(planned->cgroup);
		vector_free(&planned->cpus);
	}
	vector_free(&plan->events);
	vector_free(&plan->cpus);
	evlist_free(&plan->tracker_list);
	evlist_free(&plan->off_cpu_list);
	evlist_free(&plan->user_list);
}
