#include "evsel/defaults.h"

#include <errno.h>
#include <unistd.h>

#include "base/diag.h"
#include "evsel/evsel.h"
#include "sys/perf_event.h"

static struct perf_event_attr trial_counter(const struct event_request *request)
{
	struct perf_event_attr attr = request->attr;

	if (!kernel_trusts_us() && kernel_paranoia() > 1 && !request->wishes->only_in_kernel)
		attr.exclude_kernel = attr.exclude_hv = 1;
	return attr;
}

static bool group_fits(const struct event_request *group, size_t count)
{
	struct perf_event_attr leader = trial_counter(group);
	struct event_site site = SITE_SELF;
	VECTOR(int) members = {0};
	bool fits = true;

	leader.disabled = 1;
	site.group_fd = kernel_open(&leader, SITE_SELF);
	if (site.group_fd < 0)
		return true; /* the real open will say why */
	for (size_t i = 1; fits && i < count; i++) {
		struct perf_event_attr attr = trial_counter(&group[i]);
		int fd = kernel_open(&attr, site);

		fits = fd >= 0 || (errno != EINVAL && errno != ENOSPC);
		if (fd >= 0)
			vector_push(&members, fd);
	}
	vector_for_each(fd, &members)
		(void)close(*fd);
	(void)close(site.group_fd);
	vector_free(&members);
	return fits;
}

void selection_dissolve_groups(struct event_list *list)
{
	for (size_t first = 0, count; first < list->requests.count; first += count) {
		struct event_request *group = &list->requests.items[first];

		for (count = 1; first + count < list->requests.count &&
				request_is_member(list, first + count);)
			count++;
		if (count > 1 && (!group->wishes->weak_group || group_fits(group, count)))
			continue;
		if (count > 1)
			diag_warn(
				"%s: its weak group does not fit the PMU; the events take turns instead",
				group->name);
		for (size_t i = 0; i < count; i++)
			group[i].leader = -1;
	}
}

static bool add_default_counters(struct event_list *list, const struct sampling *sampling)
{
	if (!event_list_add(list, sampling->per_cpu ? "cpu-clock" : "task-clock") ||
	    !event_list_add(list, "context-switches,cpu-migrations,page-faults,"
				  "cycles,instructions,branches,branch-misses"))
		return false;
	for (size_t i = list->requests.count - 1; i > 0; i--) {
		if (kernel_try(trial_counter(&list->requests.items[i]), SITE_SELF)) {
			diag_verbose("%s: not available here", list->requests.items[i].name);
			requests_remove(list, i, i + 1);
		}
	}
	return true;
}

bool selection_add_default(struct event_list *list, const struct sampling *sampling)
{
	if (sampling->counting)
		return add_default_counters(list, sampling);
	if (!event_list_add(list, "cycles"))
		return false;
	vector_for_each(request, &list->requests)
		request->wishes->is_default = request->wishes->max_precision = true;
	return true;
}
