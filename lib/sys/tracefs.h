/*
 * Access to tracefs through a descriptor of its top directory. If it is not mounted, this makes a
 * detached mount (fsmount(2)), which no mount table shows and which ends with this process. A
 * zeroed `struct tracefs` is ready.
 *
 * libtracefs is not used, for two reasons. Where tracefs is missing, it makes an ordinary mount and
 * leaves it behind. And it reopens the control file for each probe, where probe/group.h must keep
 * that file open and locked to show that the probes' owner is alive.
 */
#pragma once

#include "base/arena.h"
#include "sys/fs.h"

struct tracefs {
	bool tried;
	int root;
	int error;
};

/* Its top directory, or -1. */
int tracefs_root(struct tracefs *tracefs);
/* The same, for optional cleanup: it mounts only where that can have no side effect. */
int tracefs_root_if_harmless(struct tracefs *tracefs);
/* Reports, on behalf of `event`, why tracefs or a file in it gave `error`. */
void tracefs_explain(const struct tracefs *tracefs, const char *event, int error);
void tracefs_close(struct tracefs *tracefs);

/* "SYSTEM:NAME" of the matching tracepoints, sorted. Skips the systems that `hide` accepts. */
strlist tracefs_events(struct tracefs *tracefs, const char *system_glob, const char *name_glob,
		       bool (*hide)(const char *system));
/* Sets errno on failure. */
bool tracefs_event_id(struct tracefs *tracefs, const char *system, const char *name, uint64_t *id);
/* These copy a file into the arena and add a NUL. On failure `data` is NULL and errno is set. */
struct span tracefs_read(struct tracefs *tracefs, struct arena *arena, const char *path);
struct span tracefs_event_format(struct tracefs *tracefs, struct arena *arena, const char *system,
				 const char *name);
