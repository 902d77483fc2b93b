#include "record/plan.h"

#include <unistd.h>

struct planned_event *plan_add(struct record_plan *plan, struct evlist *list, size_t index)
{
	vector_push(&plan->events,
		    (struct planned_event){.list = list, .index = index, .cgroup_fd = -1});
	return &plan->events.items[plan->events.count - 1];
}

struct planned_event *plan_add_internal(struct record_plan *plan, struct evlist *list,
					const char *spec, const struct sampling *user,
					struct sampling own)
{
	own.period = 1;
	own.sample_cpu = user->sample_cpu;
	own.use_clock = user->use_clock;
	own.clock = user->clock;
	own.no_inherit = user->no_inherit;
	own.launches = user->launches;
	own.attaches = user->attaches;
	own.per_cpu = user->per_cpu;
	return evlist_parse(list, spec) && evlist_configure(list, &own) ? plan_add(plan, list, 0)
									: NULL;
}

void attr_copy_side_band_flags(struct perf_event_attr *to, const struct perf_event_attr *from)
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

struct perf_event_attr plan_visible_attr(const struct record_plan *plan, size_t index)
{
	struct perf_event_attr attr = *planned_attr(&plan->events.items[index]);

	if (index == plan->side_band && plan->visible_count < plan->events.count)
		attr_copy_side_band_flags(&attr,
					  planned_attr(&plan->events.items[plan->visible_count]));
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
