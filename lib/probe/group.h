/*
 * This recorder's share of uprobe_events or kprobe_events, which the whole machine has in common.
 *
 * A recorder puts its probes in a group named after a random token, and from before the first until
 * after the last it locks the byte of the control file at that token. The kernel drops the lock
 * when the recorder dies, and every mount of tracefs shares it, so a group whose byte is free is
 * stale, whatever namespaces its owner ran in. A check value in the name keeps look-alikes safe. A
 * zeroed lease is not held.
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

/* These two return false and errno. Taking a lease that is held does nothing. */
bool probe_group_open(struct probe_group *group, int tracefs, const char *control);
/* Writes "VERB:GROUP/EVENT DEFINITION". To repeat an event gives it another site. */
bool probe_group_define(struct probe_group *group, const char *verb, const char *event,
			const char *definition);
bool probe_group_has(const struct probe_group *group, const char *event);
/* What the kernel logged about the last definition that it refused, for free(); or NULL. */
char *probe_group_last_error(const struct probe_group *group, int tracefs);
/* Removes the probes, and warns of any that will not go. */
void probe_group_close(struct probe_group *group);

bool probe_group_is_ours(const char *group);
/* Removes the probes of recorders that have died. */
void probe_group_remove_stale(int tracefs);
