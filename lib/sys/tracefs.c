#include "sys/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <mntent.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "base/parse.h"
#include "sys/perf_event.h"

#define USUAL_PLACE "/sys/kernel/tracing"

static bool adopt(struct tracefs *tracefs, const char *path)
{
	struct statfs system;

	if (statfs(path, &system) < 0 || system.f_type != TRACEFS_MAGIC)
		return false;
	tracefs->root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return tracefs->root >= 0;
}

static void mount_detached(struct tracefs *tracefs)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		tracefs->root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	tracefs->error = errno;
	if (context >= 0)
		(void)close(context);
	tracefs->tried = true;
}

/* Looking under debugfs instead would make the kernel mount tracefs there, for good. */
static bool find_in_mount_table(struct tracefs *tracefs)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;

	if (!table)
		return false;
	while ((mount = getmntent(table))) {
		if (!strcmp(mount->mnt_type, "tracefs") && adopt(tracefs, mount->mnt_dir))
			break;
	}
	(void)endmntent(table);
	return tracefs->root >= 0;
}

static bool find_mounted(struct tracefs *tracefs)
{
	*tracefs = (struct tracefs){.root = -1};
	tracefs->tried = adopt(tracefs, USUAL_PLACE) || find_in_mount_table(tracefs);
	return tracefs->tried;
}

int tracefs_root(struct tracefs *tracefs)
{
	if (!tracefs->tried && !find_mounted(tracefs))
		mount_detached(tracefs);
	if (tracefs->root < 0)
		errno = tracefs->error;
	return tracefs->root;
}

/* seccomp may kill a process that mounts, and before Linux 6.0 a mount resets the permissions. */
static bool mounting_is_harmless(void)
{
	struct utsname system;

	return !under_seccomp() && !uname(&system) && strtol(system.release, NULL, 10) >= 6;
}

int tracefs_root_if_harmless(struct tracefs *tracefs)
{
	if (!tracefs->tried && !find_mounted(tracefs) && mounting_is_harmless())
		mount_detached(tracefs);
	return tracefs->root;
}

void tracefs_explain(const struct tracefs *tracefs, const char *event, int error)
{
	if (tracefs->root < 0 && tracefs->error == ENODEV)
		diag_fail("%s: this kernel was built without tracefs; use one with CONFIG_FTRACE",
			  event);
	else if (tracefs->root < 0)
		diag_fail(
			"%s: tracefs is not mounted, and this process cannot mount it (%s); run as root, "
			"with CAP_SYS_ADMIN in a container, or have it mounted: "
			"mount -t tracefs tracefs " USUAL_PLACE,
			event, strerror(tracefs->error));
	else if (error == EACCES)
		diag_fail(
			"%s: no permission to use tracefs; run as root, or give your group access: "
			"mount -o remount,mode=750,gid=GROUP " USUAL_PLACE,
			event);
	else if (error == EPERM)
		diag_fail("%s: tracefs is blocked by kernel lockdown or a security module; "
			  "see /sys/kernel/security/lockdown",
			  event);
	else if (error == EROFS)
		diag_fail("%s: tracefs is mounted read-only; mount it for writing", event);
	else
		diag_fail("%s: cannot use tracefs: %s", event, strerror(error));
}

void tracefs_close(struct tracefs *tracefs)
{
	if (tracefs->tried && tracefs->root >= 0)
		(void)close(tracefs->root);
	*tracefs = (struct tracefs){0};
}

static void add_events_of(struct tracefs *tracefs, const char *system, const char *glob,
			  strlist *events)
{
	char *path = string_format("events/%s", system);
	strlist names = fs_list(tracefs->root, path, glob);
	uint64_t id;

	vector_for_each(name, &names) {
		if (!strcmp(*name, "enable") || !strcmp(*name, "filter"))
			continue;
		/* Most of ftrace's own record types have no id, and cannot be opened. */
		if (strcmp(system, "ftrace") || tracefs_event_id(tracefs, system, *name, &id))
			vector_push(events, string_format("%s:%s", system, *name));
	}
	strlist_free(&names);
	free(path);
}

strlist tracefs_events(struct tracefs *tracefs, const char *system_glob, const char *name_glob,
		       bool (*hide)(const char *system))
{
	strlist events = {0};

	if (tracefs_root(tracefs) < 0)
		return events;

	strlist systems = fs_list(tracefs->root, "events", system_glob);

	vector_for_each(system, &systems) {
		if (!hide(*system))
			add_events_of(tracefs, *system, name_glob, &events);
	}
	strlist_free(&systems);
	return events;
}

bool tracefs_event_id(struct tracefs *tracefs, const char *system, const char *name, uint64_t *id)
{
	char *text = tracefs_root(tracefs) < 0
			     ? NULL
			     : fs_text(tracefs->root, "events/%s/%s/id", system, name);
	bool found = text && parse_number(text, id);

	free(text);
	return found;
}

struct span tracefs_read(struct tracefs *tracefs, struct arena *arena, const char *path)
{
	struct buffer contents = {0};
	struct span kept = {0};

	if (tracefs_root(tracefs) >= 0 && read_file_at(tracefs->root, path, &contents))
		kept = span_of(arena_copy(arena, buffer_span(&contents)), contents.size);
	buffer_free(&contents);
	return kept;
}

struct span tracefs_event_format(struct tracefs *tracefs, struct arena *arena, const char *system,
				 const char *name)
{
	return tracefs_read(tracefs, arena,
			    arena_format(arena, "events/%s/%s/format", system, name));
}
