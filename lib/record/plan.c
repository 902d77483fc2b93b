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

static struct source *add_source(struct plan *plan, struct evlist *list, size_t index)
{
	vector_push(&plan->sources, (struct source){.list = list, .index = index, .cgroup_fd = -1});
	return &plan->sources.items[plan->sources.count - 1];
}

static void add_new_requests(struct plan *plan)
{
	while (plan->sources.count < plan->events.evsels.count)
		add_source(plan, &plan->events, plan->sources.count);
}

/* Configuring may split an event into several of one name. The new ones keep to its cgroup. */
static void pass_on_cgroups(struct plan *plan, size_t first_new)
{
	for (size_t i = first_new; i < plan->sources.count; i++) {
		struct source *part = &plan->sources.items[i];

		for (size_t j = 0; j < first_new && !part->cgroup; j++) {
			const struct source *whole = &plan->sources.items[j];

			if (whole->cgroup &&
			    !strcmp(source_request(whole)->name, source_request(part)->name))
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
static bool assign_cgroups(struct plan *plan, const char *names, size_t *next, size_t end)
{
	char *root = procfs_cgroup_root();
	bool lone = !strchr(names, ','), fits = *next < end;

	if (!root) {
		diag_fail("-G: no cgroup file system is mounted; mount cgroup2 on /sys/fs/cgroup");
		return false;
	}
	for (const char *name = names; *next < end && name;) {
		size_t length = strcspn(name, ",");

		if (length && !plan->sources.items[*next].cgroup)
			plan->sources.items[*next].cgroup = cgroup_directory(root, name, length);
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

static bool select_events(struct plan *plan, const struct settings *settings)
{
	const char *early_cgroups = NULL; /* came before any -e, so they are for all events */
	size_t next = 0;

	vector_for_each(selection, &settings->selections) {
		bool done = true;

		if (selection->kind == SELECT_EVENTS)
			done = evlist_parse(&plan->events, selection->text);
		else if (selection->kind == SELECT_FILTER)
			done = evlist_set_filter(&plan->events, selection->text);
		else if (!plan->sources.count && !early_cgroups)
			early_cgroups = selection->text;
		else
			done = assign_cgroups(plan, selection->text, &next, plan->sources.count);
		if (!done)
			return false;
		add_new_requests(plan);
	}
	if (!evlist_configure(&plan->events, &settings->sampling))
		return false;

	size_t selected = plan->sources.count;

	add_new_requests(plan);
	pass_on_cgroups(plan, selected);

	size_t end = plan->sources.count;

	end -= end > 1 && is_dummy(source_attr(&plan->sources.items[end - 1]));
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

static struct source *add_own_source(struct plan *plan, struct evlist *list, const char *spelling,
				     const struct sampling *sampling)
{
	if (!evlist_parse(list, spelling) || !evlist_configure(list, sampling))
		return NULL;
	return add_source(plan, list, 0);
}

static bool add_off_cpu(struct plan *plan, const struct settings *settings)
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
	struct source *source =
		add_own_source(plan, &plan->off_cpu_event, "context-switches:uk", &sampling);

	if (!source)
		return false;

	struct evsel *request = source_request(source);

	copy_side_band_flags(&request->attr, &(struct perf_event_attr){0});
	/* Stock perf looks for unwind tables in the data mappings. */
	vector_for_each(other, &plan->events.evsels)
		other->attr.mmap_data |=
			other->attr.mmap && sampling.call_graph == CALL_GRAPH_DWARF;
	request->attr.context_switch = 1;
	request->attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_TIME | PERF_SAMPLE_TID;
	if (chosen->cgroups)
		request->attr.sample_type |= PERF_SAMPLE_CGROUP;
	free(request->name);
	request->name = string_copy("offcpu-time");
	plan->off_cpu = (int)plan->sources.count - 1;
	return true;
}

static void adjust_attrs(struct plan *plan, const struct settings *settings)
{
	bool may_have_twins =
		(settings->pids.count || settings->user) && !settings->sampling.no_inherit;

	vector_for_each(source, &plan->sources) {
		struct perf_event_attr *attr = source_attr(source);

		/* Ids tell the off-CPU event from the others, and one twin from the other. */
		if (settings->off_cpu || (may_have_twins && !(attr->sample_type & PERF_SAMPLE_ID)))
			attr->sample_type = (attr->sample_type & ~(uint64_t)PERF_SAMPLE_ID) |
					    PERF_SAMPLE_IDENTIFIER;
		if (settings->no_bpf_events)
			attr->bpf_event = 0;
	}
}

static bool overwrites(const struct plan *plan)
{
	vector_for_each(source, &plan->sources) {
		if (source_attr(source)->write_backward)
			return true;
	}
	return false;
}

/* The tasks that any event follows need their names. */
static bool any_inherits(const struct plan *plan)
{
	vector_for_each(source, &plan->sources) {
		if (source_attr(source)->inherit && !source->tracks_only)
			return true;
	}
	return false;
}

/* A tracker takes one more descriptor for each thread and CPU. */
static bool tracker_is_affordable(const struct plan *plan, size_t thread_count)
{
	struct rlimit limit;
	uint64_t each = thread_count * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);

	return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
	       each * (plan->sources.count + 1) + 32 <= limit.rlim_max;
}

static bool add_hidden_tracker(struct plan *plan, const struct sampling *chosen)
{
	struct sampling sampling = common_sampling(chosen);
	struct source *tracker = add_own_source(plan, &plan->tracker_event, "dummy:u", &sampling);

	if (!tracker)
		return false;

	struct perf_event_attr *attr = source_attr(tracker);
	struct perf_event_attr *carrier = source_attr(&plan->sources.items[plan->carrier]);

	tracker->tracks_only = true;
	attr->sample_type = carrier->sample_type & TRAILER_FIELDS;
	attr->sample_id_all = carrier->sample_id_all;
	attr->inherit = any_inherits(plan);
	copy_side_band_flags(attr, carrier);
	copy_side_band_flags(carrier, &(struct perf_event_attr){0});
	return true;
}

static bool arrange_tracker(struct plan *plan, const struct settings *settings, size_t thread_count)
{
	for (size_t i = 0; i < plan->sources.count; i++) {
		if (source_attr(&plan->sources.items[i])->comm)
			plan->carrier = i;
	}

	struct source *carrier = &plan->sources.items[plan->carrier];
	struct perf_event_attr *attr = source_attr(carrier);
	struct perf_event_attr *first = source_attr(&plan->sources.items[0]);

	if (plan->carrier && is_dummy(attr) && source_request(carrier)->leader < 0) {
		carrier->tracks_only = true;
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

static bool choose_cpus(struct plan *plan, const struct settings *settings, number_set *online)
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
	vector_for_each(source, &plan->sources) {
		const struct evsel *request = source_request(source);
		number_set allowed = {0};
		bool limited = request->cpus && number_set_parse(&allowed, request->cpus, true);

		/* A task may map its files on one CPU and be sampled on another. */
		vector_for_each(cpu, source->tracks_only ? online : chosen) {
			if (!any && (!limited || number_set_find(&allowed, *cpu) >= 0))
				vector_push(&source->cpus, *cpu);
		}
		if (any)
			vector_push(&source->cpus, -1);
		vector_free(&allowed);
		if (source->tracks_only)
			continue;
		if (!source->cpus.count)
			diag_warn("%s exists only on CPUs %s, which -C leaves out", request->name,
				  request->cpus);
		vector_for_each(cpu, &source->cpus)
			vector_push(&plan->cpus, *cpu);
	}
	number_set_sort(&plan->cpus);
	if (!plan->cpus.count)
		diag_fail("none of the events exists on the chosen CPUs");
	return plan->cpus.count;
}

static bool open_cgroups(struct plan *plan)
{
	plan->only_cgroup = plan->sources.items[0].cgroup;
	vector_for_each(source, &plan->sources) {
		bool ours = source->tracks_only || source->list != &plan->events;

		if (!ours && plan->only_cgroup &&
		    (!source->cgroup || strcmp(source->cgroup, plan->only_cgroup)))
			plan->only_cgroup = NULL;
		if (ours && !source->cgroup && plan->only_cgroup)
			source->cgroup = string_copy(plan->only_cgroup);
		if (!source->cgroup)
			continue;
		source->cgroup_fd = open(source->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (source->cgroup_fd < 0) {
			diag_fail("%s: cannot open the cgroup: %s; give its path below the mount "
				  "point, as /proc/PID/cgroup shows it",
				  source->cgroup, strerror(errno));
			return false;
		}
	}
	return true;
}

/* Members follow their leader in the plan. */
static bool group_reads_counters(const struct plan *plan, const struct source *leader)
{
	const struct source *source = leader, *end = plan->sources.items + plan->sources.count;

	do {
		if (source_attr(source)->sample_type & PERF_SAMPLE_READ)
			return true;
	} while (++source < end && source_follows_leader(source));
	return false;
}

bool plan_make(struct plan *plan, const struct settings *settings, size_t thread_count)
{
	const struct sampling *sampling = &settings->sampling;
	number_set online = {0};

	*plan = (struct plan){.off_cpu = -1};
	if (!select_events(plan, settings) || (settings->off_cpu && !add_off_cpu(plan, settings)))
		return false;
	plan->visible_count = plan->sources.count;
	if (!sampling->counting) {
		adjust_attrs(plan, settings);
		if (!arrange_tracker(plan, settings, thread_count))
			return false;
	}
	vector_for_each(source, &plan->sources) {
		struct perf_event_attr *attr = source_attr(source);

		if (source_follows_leader(source))
			continue;

		bool starts_on = source->tracks_only || !sampling->starts_disabled;

		/*
		 * Enabling later can miss a thread that is being made: see counters.h. But a
		 * sample that reads its counters would charge all of the attach to one stack.
		 */
		attr->disabled =
			!(sampling->attaches && starts_on) || group_reads_counters(plan, source);
		attr->enable_on_exec = sampling->launches && starts_on;
	}
	procfs_online_cpus(&online);

	bool made = choose_cpus(plan, settings, &online) && open_cgroups(plan);

	vector_free(&online);
	return made;
}

struct perf_event_attr plan_visible_attr(const struct plan *plan, size_t source)
{
	struct perf_event_attr attr = *source_attr(&plan->sources.items[source]);

	if (source == plan->carrier && plan->visible_count < plan->sources.count)
		copy_side_band_flags(&attr, source_attr(&plan->sources.items[plan->visible_count]));
	return attr;
}

void plan_free(struct plan *plan)
{
	vector_for_each(source, &plan->sources) {
		if (source->cgroup_fd >= 0)
			(void)close(source->cgroup_fd);
		free(source->cgroup);
		vector_free(&source->cpus);
	}
	vector_free(&plan->sources);
	vector_free(&plan->cpus);
	evlist_free(&plan->tracker_event);
	evlist_free(&plan->off_cpu_event);
	evlist_free(&plan->events);
}
