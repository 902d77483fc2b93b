/* Default events and weak groups. Both are settled by trying to open events on this process. */
#include <errno.h>
#include <unistd.h>

#include "base/diag.h"
#include "evsel/evsel.h"
#include "sys/perf_event.h"

static struct perf_event_attr trial_counter(const struct evsel *evsel)
{
	struct perf_event_attr attr = evsel->attr;

	if (!perf_event_capable() && perf_event_paranoid() > 1 && !evsel->config->only_in_kernel)
		attr.exclude_kernel = attr.exclude_hv = 1;
	return attr;
}

static bool group_fits(const struct evsel *group, size_t count)
{
	struct perf_event_attr leader = trial_counter(group);
	struct open_args args = OPEN_SELF;
	VECTOR(int) members = {0};
	bool fits = true;

	leader.disabled = 1;
	args.group_fd = perf_event_open(&leader, OPEN_SELF);
	if (args.group_fd < 0)
		return true; /* the real open will say why */
	for (size_t i = 1; fits && i < count; i++) {
		struct perf_event_attr attr = trial_counter(&group[i]);
		int fd = perf_event_open(&attr, args);

		fits = fd >= 0 || (errno != EINVAL && errno != ENOSPC);
		if (fd >= 0)
			vector_push(&members, fd);
	}
	vector_for_each(fd, &members)
		(void)close(*fd);
	(void)close(args.group_fd);
	vector_free(&members);
	return fits;
}

void evlist_break_groups(struct evlist *list)
{
	for (size_t first = 0, count; first < list->evsels.count; first += count) {
		struct evsel *group = &list->evsels.items[first];

		for (count = 1;
		     first + count < list->evsels.count && evlist_is_member(list, first + count);)
			count++;
		if (count > 1 && (!group->config->weak_group || group_fits(group, count)))
			continue;
		if (count > 1)
			diag_warn(
				"%s: its weak group does not fit the PMU; the events are multiplexed instead",
				group->name);
		for (size_t i = 0; i < count; i++)
			group[i].leader = -1;
	}
}

static bool add_default_counters(struct evlist *list, const struct sampling *sampling)
{
	if (!evlist_parse(list, sampling->per_cpu ? "cpu-clock" : "task-clock") ||
	    !evlist_parse(list, "context-switches,cpu-migrations,page-faults,"
				"cycles,instructions,branches,branch-misses"))
		return false;
	for (size_t i = list->evsels.count - 1; i > 0; i--) {
		if (perf_event_try(trial_counter(&list->evsels.items[i]), OPEN_SELF)) {
			diag_verbose("%s: not available here", list->evsels.items[i].name);
			evlist_remove(list, i, i + 1);
		}
	}
	return true;
}

bool evlist_add_default(struct evlist *list, const struct sampling *sampling)
{
	if (sampling->counting)
		return add_default_counters(list, sampling);
	if (!evlist_parse(list, "cycles"))
		return false;
	vector_for_each(evsel, &list->evsels)
		evsel->config->is_default = evsel->config->max_precision = true;
	return true;
}
