/*
 * pdaemon's configuration: perf daemon's file, with some more keys. pdaemon(1) specifies it.
 *
 * Each session is reduced to the arguments of its stages and its interval between snapshots, so it
 * has changed exactly if those differ. Sections that are not the daemon's are ignored.
 */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

#define LARGEST_CONFIG MIB

struct session_config {
	char *name;
	char *run;                  /* as written, for listings */
	unsigned line;              /* of `run` */
	uint64_t snapshot_interval; /* of a flight recorder, or 0 */
	strlist record, split;      /* for pcap-record and psplit */
};

struct daemon_config {
	char *base; /* or NULL */
	VECTOR(struct session_config) sessions;
	char *problem; /* the first fault, or NULL */
	unsigned problem_line;
};

/* `base` is set even if there is a fault elsewhere, so that a running daemon can still be found. */
struct daemon_config daemon_config_parse(struct span text);
void daemon_config_free(struct daemon_config *config);
/* Returns false, with errno set, if the file cannot be read or is too large. */
bool daemon_config_read(const char *path, struct buffer *text);

bool session_config_equal(const struct session_config *a, const struct session_config *b);
/* Leaves it zeroed. */
void session_config_free(struct session_config *session);
