/*
 * The daemon's base directory, through which pdaemon's other commands find and control it.
 *
 *	lock             the daemon holds a POSIX lock on it, which also tells its pid
 *	.status          the sessions and their pids; replaced whole after each change
 *	output           the daemon's messages, unless it runs in the foreground
 *	session-NAME/    the pieces, the stages' messages and the recorder's control FIFOs
 *
 * There is no server. Commands read these files and send signals, so file modes and the kernel's
 * rules for signals are what keep other users out. Every function reports its own failure.
 */
#pragma once

#include <sys/types.h>

#include "base/vector.h"

#define LOCK_FILE "lock"
#define OUTPUT_FILE "output"
#define CONTROL_FIFO "control"
#define ACK_FIFO "ack"
#define SNAPSHOT_LINK ".snapshot"

struct session_status {
	char *name, *run;
	char *state;         /* "running", "stopping", "restarting" or "finished" */
	pid_t pid;           /* of the recorder, or 0 */
	uint64_t started_at; /* by the monotonic clock */
	uint64_t restarts;
};

struct daemon_status {
	pid_t pid;
	uint64_t started_at;
	char *problem; /* why the configuration file is not the one in force, or NULL */
	VECTOR(struct session_status) sessions;
};

/* Makes the directory if need be, and locks it until this process ends. */
bool base_dir_lock(const char *base);
/* The pid of its daemon, or 0. */
pid_t base_dir_find_daemon(const char *base);
/* Returns when the daemon has ended. */
void base_dir_await_unlock(const char *base);
/* To be freed. */
char *base_dir_session_path(const char *base, const char *session);

/* Opens a log for appending, or returns -1. */
int log_open(const char *path);
/* Moves a log that has grown large to PATH.old. Its writers carry on. */
void log_rotate(const char *path);

/* The strings stay the caller's. */
void daemon_status_write(const char *base, const struct daemon_status *status);
/* Fails if no daemon is running. */
bool daemon_status_read(const char *base, struct daemon_status *status);
void daemon_status_free(struct daemon_status *status);
