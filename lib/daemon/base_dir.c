#include "daemon/base_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "base/parse.h"
#include "base/text.h"
#include "daemon/ini_file.h"
#include "sys/fs.h"

#define STATUS_FILE ".status"
#define LARGEST_LOG MIB
#define STATUS_POLL_US 10000
#define STATUS_TRIES 500

static int open_in(const char *base, const char *name, int flags)
{
	char *path = string_format("%s/%s", base, name);
	int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);

	free(path);
	return fd;
}

static pid_t lock_holder(int fd)
{
	struct flock lock = {.l_type = F_RDLCK};

	return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

bool base_dir_lock(const char *base)
{
	char *path = string_format("%s/", base);
	struct stat status;

	fs_make_parents(path, 0700);
	free(path);
	if (stat(base, &status) == 0 &&
	    (status.st_uid != geteuid() || status.st_mode & S_IWOTH ||
	     (status.st_mode & S_IWGRP && status.st_gid != getegid()))) {
		diag_fail(
			"%s: other users can write in it, and so could control the daemon; choose "
			"a directory of your own as the base",
			base);
		return false;
	}

	int fd = open_in(base, LOCK_FILE, O_RDWR | O_CREAT);

	if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
		return true;
	if (fd >= 0 && (errno == EAGAIN || errno == EACCES))
		diag_fail("%s: a daemon is already running here, as process %d; stop it first",
			  base, lock_holder(fd));
	else
		diag_fail("%s: cannot use it as the base: %s", base, strerror(errno));
	if (fd >= 0)
		(void)close(fd);
	return false;
}

pid_t base_dir_find_daemon(const char *base)
{
	int fd = open_in(base, LOCK_FILE, O_RDONLY);
	pid_t pid = fd < 0 ? 0 : lock_holder(fd);

	if (fd < 0 && errno == EACCES)
		diag_fail("%s: only the user who owns it can control its daemon", base);
	else if (pid <= 0)
		diag_fail("%s: no daemon is running here; start one with pdaemon start", base);
	if (fd >= 0)
		(void)close(fd);
	return pid > 0 ? pid : 0;
}

/* It only asks about the lock, as holding it would turn the next daemon away. */
void base_dir_await_unlock(const char *base)
{
	int fd = open_in(base, LOCK_FILE, O_RDONLY);

	if (fd < 0)
		return;
	for (pid_t daemon = lock_holder(fd); daemon && lock_holder(fd) == daemon;)
		(void)usleep(STATUS_POLL_US);
	(void)close(fd);
}

char *base_dir_session_path(const char *base, const char *session)
{
	return string_format("%s/session-%s", base, session);
}

int log_open(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0)
		diag_alert("%s: cannot open it: %s", path, strerror(errno));
	return fd;
}

/* Readers see the old contents or the new, never a part. */
static void replace_file(const char *path, struct span contents)
{
	char *temporary = string_format("%s.new", path);
	int fd = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	bool written = fd >= 0 && write_all(fd, contents);

	if (fd < 0 || close(fd) != 0 || !written || rename(temporary, path) != 0) {
		diag_alert("%s: cannot write it: %s", path, strerror(errno));
		(void)unlink(temporary);
	}
	free(temporary);
}

void log_rotate(const char *path)
{
	struct buffer contents = {0};
	struct stat status;

	if (lstat(path, &status) == 0 && (uint64_t)status.st_size > LARGEST_LOG &&
	    read_file(path, &contents) && truncate(path, 0) == 0) {
		char *old = string_format("%s.old", path);

		replace_file(old, buffer_span(&contents));
		free(old);
	}
	buffer_free(&contents);
}

static void put_text(struct buffer *out, const char *key, const char *value)
{
	text_format(out, "%s=", key);
	text_escaped(out, span_of_string(value));
	buffer_put_byte(out, '\n');
}

void daemon_status_write(const char *base, const struct daemon_status *status)
{
	char *path = string_format("%s/" STATUS_FILE, base);
	struct buffer out = {0};

	text_format(&out, "pid=%d\nstarted=%" PRIu64 "\n", status->pid, status->started_at);
	if (status->problem)
		put_text(&out, "problem", status->problem);
	vector_for_each(session, &status->sessions) {
		text_format(&out,
			    "[%s]\nstate=%s\npid=%d\nstarted=%" PRIu64 "\nrestarts=%" PRIu64 "\n",
			    session->name, session->state, session->pid, session->started_at,
			    session->restarts);
		put_text(&out, "run", session->run);
	}
	replace_file(path, buffer_span(&out));
	buffer_free(&out);
	free(path);
}

static void take_status_entry(void *context, const struct ini_entry *entry)
{
	struct daemon_status *status = context;
	uint64_t number = 0;

	(void)parse_number(entry->value, &number);
	if (!strcmp(entry->key, "state"))
		vector_push(&status->sessions,
			    (struct session_status){.name = string_copy(entry->section),
						    .state = string_copy(entry->value)});

	struct session_status *session =
		status->sessions.count ? &status->sessions.items[status->sessions.count - 1] : NULL;

	if (!strcmp(entry->key, "pid"))
		*(session ? &session->pid : &status->pid) = number <= INT32_MAX ? (pid_t)number : 0;
	else if (!strcmp(entry->key, "started"))
		*(session ? &session->started_at : &status->started_at) = number;
	else if (!strcmp(entry->key, "problem") && !status->problem)
		status->problem = string_copy(entry->value);
	else if (!strcmp(entry->key, "restarts") && session)
		session->restarts = number;
	else if (!strcmp(entry->key, "run") && session && !session->run)
		session->run = string_copy(entry->value);
}

/* A daemon that has only just taken the lock has not yet replaced the last one's file. */
bool daemon_status_read(const char *base, struct daemon_status *status)
{
	char *path = string_format("%s/" STATUS_FILE, base);
	pid_t daemon;

	*status = (struct daemon_status){0};
	for (unsigned tries = 0; (daemon = base_dir_find_daemon(base)); tries++) {
		struct buffer text = {0};

		if (read_file(path, &text))
			(void)ini_each(buffer_span(&text), take_status_entry, status);
		buffer_free(&text);
		if (status->pid == daemon)
			break;
		daemon_status_free(status);
		if (tries == STATUS_TRIES) {
			diag_fail("%s: process %d has not written it; see the daemon's messages",
				  path, daemon);
			break;
		}
		(void)usleep(STATUS_POLL_US);
	}
	free(path);
	return status->pid;
}

void daemon_status_free(struct daemon_status *status)
{
	vector_for_each(session, &status->sessions) {
		free(session->name);
		free(session->run);
		free(session->state);
	}
	vector_free(&status->sessions);
	free(status->problem);
	memset(status, 0, sizeof(*status));
}
