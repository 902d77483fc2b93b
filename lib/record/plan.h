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

struct source {
	struct evlist *list;
	size_t index;    /* in the list */
	number_set cpus; /* -1 stands for any */
	char *cgroup;    /* a directory, or NULL */
	int cgroup_fd;
	bool tracks_only;
	const struct event *event; /* in the stream; set by the prologue */
};

struct plan {
	/* The user's events first, at their indexes in `events`; a hidden tracker last. */
	VECTOR(struct source) sources;
	struct evlist events, off_cpu_event, tracker_event;
	size_t visible_count;
	size_t carrier;          /* the visible source with the side-band flags */
	int off_cpu;             /* index of that source, or -1 */
	number_set cpus;         /* of the user's events together */
	const char *only_cgroup; /* set if every event is confined to this one */
};

/* Reports its own failure. Call plan_free() whatever the result, after closing the events. */
bool plan_make(struct plan *plan, const struct settings *settings, size_t thread_count);
void plan_free(struct plan *plan);
/* The attr that the stream shows for a visible source. */
struct perf_event_attr plan_visible_attr(const struct plan *plan, size_t source);

static inline struct evsel *source_request(const struct source *source)
{
	return &source->list->evsels.items[source->index];
}

static inline struct perf_event_attr *source_attr(const struct source *source)
{
	return &source_request(source)->attr;
}

/* A member of a group is switched on and off through its leader. */
static inline bool source_follows_leader(const struct source *source)
{
	int leader = source_request(source)->leader;

	return leader >= 0 && (size_t)leader != source->index;
}
