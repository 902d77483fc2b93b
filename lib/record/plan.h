/*
 * The events that a recording opens, and on which CPUs and cgroups. planner.h makes the plan.
 *
 * Besides the user's events there may be two internal ones: the event behind --off-cpu, and the
 * tracker (tracker.h). An event is visible if the stream has an ATTR for it.
 */
#pragma once

#include "record/settings.h"

struct event;

struct planned_event {
	struct evlist *list;
	size_t index;    /* in the list */
	number_set cpus; /* -1 stands for any */
	char *cgroup;    /* a directory, or NULL */
	int cgroup_fd;
	bool is_tracker;
	const struct event *event; /* in the stream; set by record_preamble_prepare() */
};

struct record_plan {
	/* The user's events first, in the order of `user_list`. A hidden tracker comes last. */
	VECTOR(struct planned_event) events;
	struct evlist user_list, off_cpu_list, tracker_list;
	size_t visible_count; /* all but a hidden tracker */
	bool has_tracker;
	size_t side_band;        /* index of the visible event with the side-band flags */
	int off_cpu;             /* index of the off-CPU event, or -1 */
	size_t wall_clock;       /* with --wall: index of the event that samples running time */
	number_set cpus;         /* of the user's events together */
	const char *only_cgroup; /* set if every event is confined to this one */
};

struct planned_event *plan_add(struct record_plan *plan, struct evlist *list, size_t index);
/* Its options are `own`, plus those of `user` that all events must share. NULL on failure. */
struct planned_event *plan_add_internal(struct record_plan *plan, struct evlist *list,
					const char *spec, const struct sampling *user,
					struct sampling own);
void plan_free(struct record_plan *plan);
/* The attr that the stream shows for a visible event. */
struct perf_event_attr plan_visible_attr(const struct record_plan *plan, size_t index);
void attr_copy_side_band_flags(struct perf_event_attr *to, const struct perf_event_attr *from);

static inline struct evsel *planned_evsel(const struct planned_event *planned)
{
	return &planned->list->evsels.items[planned->index];
}

static inline struct perf_event_attr *planned_attr(const struct planned_event *planned)
{
	return &planned_evsel(planned)->attr;
}

static inline bool planned_is_dummy(const struct planned_event *planned)
{
	return planned_attr(planned)->type == PERF_TYPE_SOFTWARE &&
	       planned_attr(planned)->config == PERF_COUNT_SW_DUMMY;
}

/* True for a member other than the leader. It is enabled and disabled through its leader. */
static inline bool planned_is_group_member(const struct planned_event *planned)
{
	int leader = planned_evsel(planned)->leader;

	return leader >= 0 && (size_t)leader != planned->index;
}
