/*
 * tracefs, wherever it is. If it is not mounted, a detached mount stands in, which no mount table
 * shows and which ends with this process. A zeroed `struct tracefs` is ready.
 */
#pragma once

#include "sys/fs.h"

struct tracefs {
	bool tried;
	int root;
	int error;
};

/* Its top directory, or -1. */
int tracefs_root(struct tracefs *tracefs);
/* The same, for chores that nobody asked for. */
int tracefs_root_if_harmless(struct tracefs *tracefs);
/* Reports, on behalf of `event`, why tracefs or a file in it gave `error`. */
void tracefs_explain(const struct tracefs *tracefs, const char *event, int error);
void tracefs_close(struct tracefs *tracefs);

/* "SYSTEM:NAME" of the matching tracepoints, sorted. The probes of recorders are left out. */
strlist tracefs_events(struct tracefs *tracefs, const char *system_glob, const char *name_glob,
		       bool (*hide)(const char *system));
/* Returns false and errno. */
bool tracefs_event_id(struct tracefs *tracefs, const char *system, const char *name, uint64_t *id);
/* The event's `format` file, for free(); or NULL and errno. */
char *tracefs_event_format(struct tracefs *tracefs, const char *system, const char *name);
