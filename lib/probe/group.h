/*
 * This process's probe group in uprobe_events or kprobe_events, which the whole machine shares.
 *
 * The group is named after a random token. While it has probes, its owner holds an OFD lock on the
 * byte of the control file at that offset. The kernel drops the lock when the owner dies, and all
 * mounts of tracefs see it, so a group whose byte is unlocked is stale, in whatever container it
 * was made. The name also holds a checksum, so that other tools' groups are never taken for ours.
 * A zeroed group is closed.
 */
#pragma once

#include "base/strlist.h"

#define UPROBE_CONTROL "uprobe_events"
#define KPROBE_CONTROL "kprobe_events"

struct probe_group {
	char name[32]; /* empty until opened */
	int fd;
	strlist events;
};

/* These two set errno on failure. Opening an open group does nothing. */
bool probe_group_open(struct probe_group *group, int tracefs, const char *control);
/* Writes "VERB:GROUP/EVENT DEFINITION". Defining an event again adds a site to it. */
bool probe_group_define(struct probe_group *group, const char *verb, const char *event,
			const char *definition);
bool probe_group_has(const struct probe_group *group, const char *event);
/* What the kernel logged about the last definition that it refused, for free(); or NULL. */
char *probe_group_last_error(const struct probe_group *group, int tracefs);
/* Removes the probes, and warns of any that cannot be removed. */
void probe_group_close(struct probe_group *group);

/* Whether any perfpipe recorder, living or dead, made the group of this name. */
bool probe_group_is_ours(const char *group);
/* Removes the probes of recorders that have died. */
void probe_group_remove_stale(int tracefs);
