/*
 * The commands that act on a running daemon. They print what perf daemon's do, and report their
 * own failures. daemon/base_dir.h says how they reach it.
 */
#pragma once

#include "base/buffer.h"

struct daemon_request {
	const char *base;
	const char *session; /* or NULL for all */
	bool json;
	struct buffer *out;
};

void daemon_list(const struct daemon_request *request);
/* Returns when each session records, and warns of those that do not. */
void daemon_await_sessions(const struct daemon_request *request);
void daemon_ping(const struct daemon_request *request);
void daemon_signal(const struct daemon_request *request);
/* Returns when the pieces are whole and on the disk. */
void daemon_snapshot(const struct daemon_request *request);
/* Returns when the daemon and all its sessions have ended. */
void daemon_stop(const struct daemon_request *request);
