#include "probe/group.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "sys/fs.h"

#define GROUP_PREFIX "perfpipe_"
#define TOKEN_BITS 48
#define CHECK_BITS 16
#define REMOVAL_TRIES 50
#define REMOVAL_PAUSE_US 10000

/* Recorders of every version must agree on this. */
static void name_group(uint64_t token, char *group, size_t size)
{
	uint64_t check = (~token * 0x9e3779b97f4a7c15ULL) >> TOKEN_BITS;

	(void)snprintf(group, size, GROUP_PREFIX "%016" PRIx64, token << CHECK_BITS | check);
}

static uint64_t token_of(const char *group)
{
	return strtoull(group + strlen(GROUP_PREFIX), NULL, 16) >> CHECK_BITS;
}

bool probe_group_is_ours(const char *group)
{
	struct probe_group genuine;

	if (strncmp(group, GROUP_PREFIX, strlen(GROUP_PREFIX)))
		return false;
	name_group(token_of(group), genuine.name, sizeof(genuine.name));
	return !strcmp(group, genuine.name);
}

static struct flock lock_for(uint64_t token)
{
	return (struct flock){.l_type = F_WRLCK, .l_start = (off_t)token, .l_len = 1};
}

/* Truncating the file would remove everyone's probes. */
static int open_control(int tracefs, const char *control)
{
	return openat(tracefs, control, O_WRONLY | O_APPEND | O_CLOEXEC);
}

bool probe_group_open(struct probe_group *group, int tracefs, const char *control)
{
	uint64_t token;

	if (*group->name)
		return true;
	if (getrandom(&token, sizeof(token), GRND_NONBLOCK) != sizeof(token))
		token = monotonic_ns() << CHECK_BITS;
	token >>= CHECK_BITS;

	struct flock lock = lock_for(token);

	group->fd = open_control(tracefs, control);
	if (group->fd < 0)
		return false;
	if (fcntl(group->fd, F_OFD_SETLK, &lock) < 0) {
		(void)close(group->fd);
		return false;
	}
	name_group(token, group->name, sizeof(group->name));
	return true;
}

static bool send_command(int fd, const char *verb, const char *group, const char *event,
			 const char *definition)
{
	char *line = string_format("%s:%s/%s %s\n", verb, group, event, definition);
	bool accepted = write_all(fd, span_of_string(line));

	free(line);
	return accepted;
}

bool probe_group_has(const struct probe_group *group, const char *event)
{
	vector_for_each(name, &group->events) {
		if (!strcmp(*name, event))
			return true;
	}
	return false;
}

bool probe_group_define(struct probe_group *group, const char *verb, const char *event,
			const char *definition)
{
	if (!send_command(group->fd, verb, group->name, event, definition))
		return false;
	if (!probe_group_has(group, event))
		vector_push(&group->events, string_copy(event));
	return true;
}

/* An entry has three lines: "... error: WHAT", "  Command: TEXT" and a caret under the error. */
char *probe_group_last_error(const struct probe_group *group, int tracefs)
{
	char *log = fs_text(tracefs, "error_log"), *rest = log, *last = NULL;
	const char *problem = NULL;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (problem && rest && strstr(line, group->name)) {
			size_t column = min_u64(strspn(rest, " "), strlen(line));

			while (column && line[column - 1] != ' ')
				column--;
			free(last);
			last = string_format("%s (at %.*s)", problem + strlen("error: "),
					     (int)strcspn(line + column, " "), line + column);
		}
		problem = strstr(line, "error: ");
	}
	free(log);
	return last;
}

static bool remove_event(int fd, const char *group, const char *event)
{
	return send_command(fd, "-", group, event, "") || errno == ENOENT;
}

void probe_group_close(struct probe_group *group)
{
	int tries = 0;

	if (!*group->name)
		return;
	vector_for_each(event, &group->events) {
		/* The kernel may take a moment to let go of the events of exiting tasks. */
		while (!remove_event(group->fd, group->name, *event)) {
			if (errno != EBUSY || ++tries > REMOVAL_TRIES) {
				diag_warn("cannot remove the probe %s/%s: %s; a later run will",
					  group->name, *event, strerror(errno));
				break;
			}
			(void)usleep(REMOVAL_PAUSE_US);
		}
	}
	(void)close(group->fd);
	strlist_free(&group->events);
	*group = (struct probe_group){0};
}

static bool is_stale(int fd, const char *group)
{
	if (!probe_group_is_ours(group))
		return false;

	struct flock lock = lock_for(token_of(group));

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static void sweep(int tracefs, const char *control)
{
	int fd = open_control(tracefs, control);
	char *listing = fd < 0 ? NULL : fs_text(tracefs, "%s", control), *rest = listing;

	for (char *line; (line = strsep(&rest, "\n"));) {
		(void)strsep(&line, ":");

		const char *group = strsep(&line, "/"), *event = strsep(&line, " ");

		if (event && is_stale(fd, group) && send_command(fd, "-", group, event, ""))
			diag_verbose("removed the probe %s/%s, left by a killed recorder", group,
				     event);
	}
	free(listing);
	if (fd >= 0)
		(void)close(fd);
}

void probe_group_remove_stale(int tracefs)
{
	/* List the directory first: reading a control file blocks while a tracepoint closes. */
	strlist groups = fs_list(tracefs, "events", GROUP_PREFIX "*");

	if (groups.count) {
		sweep(tracefs, UPROBE_CONTROL);
		sweep(tracefs, KPROBE_CONTROL);
	}
	strlist_free(&groups);
}
