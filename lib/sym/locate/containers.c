#include "sym/locate/containers.h"

#include <stdio.h>
#include <sys/stat.h>

/* A pid of 0 means this process. False if the process is gone or access is denied. */
static bool identify(int32_t pid, struct container *container)
{
	char name[16] = "self", path[48];
	struct stat mounts, root;

	if (pid)
		(void)snprintf(name, sizeof(name), "%d", pid);
	(void)snprintf(path, sizeof(path), "/proc/%s/ns/mnt", name);
	if (stat(path, &mounts) != 0)
		return false;
	(void)snprintf(path, sizeof(path), "/proc/%s/root", name);
	if (stat(path, &root) != 0)
		return false;
	*container = (struct container){mounts.st_ino, root.st_dev, root.st_ino, pid};
	return true;
}

static bool is_same(const struct container *a, const struct container *b)
{
	return a->mounts == b->mounts && a->root_device == b->root_device &&
	       a->root_inode == b->root_inode;
}

bool containers_add_process(struct containers *containers, int32_t pid)
{
	struct container its, other;

	if (!identify(pid, &its) || !identify(0, &other) || is_same(&its, &other))
		return false;
	for (size_t i = 0; i < containers->count; i++) {
		struct container *known = &containers->items[i];

		if (!is_same(known, &its))
			continue;
		/* Keep the older process while it lives, as it is likelier to stay. */
		if (!identify(known->pid, &other) || !is_same(&other, &its))
			*known = its;
		return true;
	}
	containers->items[containers->added++ % MOST_CONTAINERS] = its;
	containers->count += containers->count < MOST_CONTAINERS;
	return true;
}
