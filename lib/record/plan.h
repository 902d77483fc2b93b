/*
 * The events that a recording opens, and on which CPUs and cgroups.
 *
 * Besides the user's events there may be two of the recorder's own: the one behind --off-cpu, and
 * a tracker. The tracker carries only side-band records (tasks and mappings). It has rings of its
 * own, so a flood of samples cannot push those records out, and it is never disabled. Where perf
 * would put the side-band flags on a sampling event, the tracker is hidden: the stream shows its
 * flags and ids as that event's.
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
	const struct event *event; /* in the stream; set by the prologue */
};

struct record_plan {
	/* The user's events first, at their indexes in `events`; a hidden tracker last. */
	VECTOR(struct planned_event) events;
	struct evlist user_list, off_cpu_list, tracker_list;
	size_t visible_count; /* all but a hidden tracker */
	bool has_tracker;
	size_t side_band;        /* the visible source with the side-band flags */
	int off_cpu;             /* index of that source, or -1 */
	number_set cpus;         /* of the user's events together */
	const char *only_cgroup; /* set if every event is confined to this one */
};

struct planned_event *plan_add(struct record_plan *plan, struct evlist *list, size_t index);
/* Configures it by `own`, plus the options that all events must share. NULL after a failure. */
struct planned_event *plan_add_internal(struct record_plan *plan, struct evlist *list,
					const char *spec, const struct sampling *user,
					struct sampling own);
void plan_free(struct record_plan *plan);
/* The attr that the stream shows for a visible source. */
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

/* A member of a group is switched on and off through its leader. */
static inline bool planned_is_group_member(const struct planned_event *planned)
{
	int leader = planned_evsel(planned)->leader;

	return leader >= 0 && (size_t)leader != planned->index;
}
