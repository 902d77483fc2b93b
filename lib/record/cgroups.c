#include "record/cgroups.h"

#include <errno.h>
#include <fcntl.h>

#include "base/diag.h"

static char *cgroup_directory(const char *root, const char *name, size_t length)
{
	size_t root_length = strlen(root);
	bool has_root = length > root_length && !strncmp(name, root, root_length) &&
			name[root_length] == '/';

	return has_root ? memory_copy(span_of(name, length))
			: string_format("%s/%.*s", root, (int)length, name);
}

bool cgroups_assign(struct record_plan *plan, const char *names, size_t *next, size_t end)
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

void cgroups_copy_to_new_events(struct record_plan *plan, size_t first_new)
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

bool cgroups_open(struct record_plan *plan)
{
	plan->only_cgroup = plan->events.items[0].cgroup;
	vector_for_each(planned, &plan->events) {
		bool internal = planned->is_tracker || planned->list != &plan->user_list;

		if (!internal && plan->only_cgroup &&
		    (!planned->cgroup || strcmp(planned->cgroup, plan->only_cgroup)))
			plan->only_cgroup = NULL;
		if (internal && !planned->cgroup && plan->only_cgroup)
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
