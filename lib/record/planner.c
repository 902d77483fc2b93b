#include "record/planner.h"

#include "base/diag.h"
#include "record/cgroups.h"
#include "record/tracker.h"

#define OFF_CPU_STACK_SIZE 4096

static void add_new_evsels(struct record_plan *plan)
{
	while (plan->events.count < plan->user_list.evsels.count)
		plan_add(plan, &plan->user_list, plan->events.count);
}

static bool select_events(struct record_plan *plan, const struct settings *settings)
{
	const char *early_cgroups = NULL; /* a -G before any -e applies to all events */
	size_t next = 0;

	evlist_set_targets(&plan->user_list, settings_probe_targets(settings));
	vector_for_each(option, &settings->event_options) {
		bool done = true;

		if (option->kind == EVENT_OPTION_EVENTS)
			done = evlist_parse(&plan->user_list, option->text);
		else if (option->kind == EVENT_OPTION_FILTER)
			done = evlist_set_filter(&plan->user_list, option->text);
		else if (!plan->events.count && !early_cgroups)
			early_cgroups = option->text;
		else
			done = cgroups_assign(plan, option->text, &next, plan->events.count);
		if (!done)
			return false;
		add_new_evsels(plan);
	}
	if (!evlist_configure(&plan->user_list, &settings->sampling))
		return false;

	size_t selected = plan->events.count;

	add_new_evsels(plan);
	cgroups_copy_to_new_events(plan, selected);

	size_t end = plan->events.count;

	end -= end > 1 && planned_is_dummy(&plan->events.items[end - 1]);
	return !early_cgroups || cgroups_assign(plan, early_cgroups, &next, end);
}

static bool add_off_cpu(struct record_plan *plan, const struct settings *settings)
{
	const struct sampling *chosen = &settings->sampling;
	struct sampling sampling = {.starts_disabled = chosen->starts_disabled,
				    .user_callchains = chosen->user_callchains,
				    .kernel_callchains = chosen->kernel_callchains,
				    .max_stack = chosen->max_stack,
				    .stack_size = chosen->stack_size,
				    .trims_stacks = chosen->trims_stacks,
				    .call_graph = chosen->call_graph == CALL_GRAPH_DWARF
							  ? CALL_GRAPH_DWARF
							  : CALL_GRAPH_FP};

#if defined(__x86_64__) || defined(__aarch64__)
	/* libc's wrappers have no frame, so frame pointers would skip the function that blocked. */
	if (!settings->call_graph_named && !chosen->kernel_callchains) {
		sampling.call_graph = CALL_GRAPH_DWARF;
		sampling.stack_size = OFF_CPU_STACK_SIZE;
	}
#endif
	/* Switches happen in the kernel. An explicit :k prevents a fallback to user mode only. */
	struct planned_event *planned = plan_add_internal(plan, &plan->off_cpu_list,
							  "context-switches:uk", chosen, sampling);

	if (!planned)
		return false;

	struct evsel *evsel = planned_evsel(planned);

	attr_copy_side_band_flags(&evsel->attr, &(struct perf_event_attr){0});
	/* Stock perf looks for unwind tables in the data mappings. */
	vector_for_each(other, &plan->user_list.evsels)
		other->attr.mmap_data |=
			other->attr.mmap && sampling.call_graph == CALL_GRAPH_DWARF;
	evsel->attr.context_switch = 1;
	evsel->attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_TIME | PERF_SAMPLE_TID;
	if (chosen->cgroups)
		evsel->attr.sample_type |= PERF_SAMPLE_CGROUP;
	evsel->name = "offcpu-time";
	plan->off_cpu = (int)plan->events.count - 1;
	return true;
}

static bool find_wall_clock(struct record_plan *plan)
{
	for (size_t i = 0; i < plan->user_list.evsels.count; i++) {
		struct perf_event_attr *attr = planned_attr(&plan->events.items[i]);

		if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK &&
		    !(attr->sample_type & PERF_SAMPLE_READ) && attr->sample_period) {
			attr->sample_type |=
				PERF_SAMPLE_PERIOD | PERF_SAMPLE_TIME | PERF_SAMPLE_TID;
			plan->wall_clock = i;
			return true;
		}
	}
	diag_fail("--wall needs samples of cpu-clock or task-clock, without :S; add -e cpu-clock");
	return false;
}

static void adjust_attrs(struct record_plan *plan, const struct settings *settings)
{
	bool may_duplicate =
		(settings->pids.count || settings->user) && !settings->sampling.no_inherit;

	vector_for_each(planned, &plan->events) {
		struct perf_event_attr *attr = planned_attr(planned);

		/* Both off_cpu.h and dedup.h need an id in every record. */
		if (settings->off_cpu || (may_duplicate && !(attr->sample_type & PERF_SAMPLE_ID)))
			attr->sample_type = (attr->sample_type & ~(uint64_t)PERF_SAMPLE_ID) |
					    PERF_SAMPLE_IDENTIFIER;
		if (settings->no_bpf_events)
			attr->bpf_event = 0;
	}
}

static bool choose_cpus(struct record_plan *plan, const struct settings *settings,
			number_set *online)
{
	const number_set *chosen = settings->cpus.count ? &settings->cpus : online;
	bool any = settings->sampling.per_thread ||
		   (settings->sampling.counting && !settings->sampling.per_cpu && chosen == online);

	vector_for_each(cpu, chosen) {
		if (number_set_find(online, *cpu) < 0) {
			diag_fail("-C: CPU %d is not online; see /sys/devices/system/cpu/online",
				  *cpu);
			return false;
		}
	}
	vector_for_each(planned, &plan->events) {
		const struct evsel *evsel = planned_evsel(planned);
		number_set allowed = {0};
		bool limited = evsel->cpus && number_set_parse(&allowed, evsel->cpus, true);

		/* The tracker needs every CPU: a task may map a file on one and run on another. */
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
			diag_warn("%s exists only on CPUs %s, which -C leaves out", evsel->name,
				  evsel->cpus);
		vector_for_each(cpu, &planned->cpus)
			vector_push(&plan->cpus, *cpu);
	}
	number_set_sort(&plan->cpus);
	if (!plan->cpus.count)
		diag_fail("none of the events exists on the chosen CPUs");
	return plan->cpus.count;
}

/* A group's members come right after their leader in the plan. */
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

bool planner_run(struct record_plan *plan, const struct settings *settings)
{
	const struct sampling *sampling = &settings->sampling;
	number_set online = {0};

	*plan = (struct record_plan){.off_cpu = -1};
	if (!select_events(plan, settings) || (settings->off_cpu && !add_off_cpu(plan, settings)))
		return false;
	if (settings->wall && !find_wall_clock(plan))
		return false;
	plan->visible_count = plan->events.count;
	if (!sampling->counting) {
		adjust_attrs(plan, settings);
		if (!tracker_add(plan, settings))
			return false;
	}
	vector_for_each(planned, &plan->events) {
		struct perf_event_attr *attr = planned_attr(planned);

		if (planned_is_group_member(planned))
			continue;

		bool starts_on = planned->is_tracker || !sampling->starts_disabled;

		/*
		 * Attached events start enabled, as a later toggle can miss a thread (counters.h).
		 * The exception is PERF_SAMPLE_READ: its first sample would include all that was
		 * counted during the attach.
		 */
		attr->disabled =
			!(sampling->attaches && starts_on) || group_reads_counters(plan, planned);
		attr->enable_on_exec = sampling->launches && starts_on;
	}
	procfs_online_cpus(&online);

	bool made = choose_cpus(plan, settings, &online) && cgroups_open(plan);

	vector_free(&online);
	return made;
}

bool planner_check_events(const struct settings *settings)
{
	struct record_plan plan = {0};
	bool parsed = true;

	evlist_set_targets(&plan.user_list, settings_probe_targets(settings));
	vector_for_each(option, &settings->event_options) {
		if (parsed && option->kind == EVENT_OPTION_EVENTS)
			parsed = evlist_parse(&plan.user_list, option->text);
		else if (parsed && option->kind == EVENT_OPTION_FILTER)
			parsed = evlist_set_filter(&plan.user_list, option->text);
	}
	plan_free(&plan);
	return parsed;
}
