/*
 * sdt:, uprobe:, uretprobe:, kprobe: and kretprobe: events. This layer knows nothing of evsels.
 *
 * Parsing a probe only finds its sites. Installing it creates tracepoints in this process's probe
 * group. The kernel lets sites share a tracepoint only if their fields agree in name and type, so
 * a probe may need several. Every function reports its own failure, in the name of `event`.
 */
#pragma once

#include "probe/fetch.h"
#include "probe/group.h"
#include "probe/marker_files.h"
#include "sys/tracefs.h"

struct probe_site {
	const char *place; /* ":OFFSET(SEMAPHORE)" in a file, or the kernel's SYMBOL+OFFSET */
	fetch_list fetches;
	bool installed;
};

struct probe {
	const char *event;         /* as the user knows it, such as "uprobe:./server:main" */
	const char *system, *name; /* as perf probe would call it: "probe_server" and "main" */
	const char *path;          /* NULL in the kernel */
	bool on_return;
	bool semaphore_has_alias; /* see probed_file_has_alias() */
	VECTOR(struct probe_site) sites;
};

/* The owner lends a tracefs, and an arena for probes and their strings. The rest starts zeroed. */
struct probes {
	struct arena *arena;
	struct tracefs *tracefs;
	struct probe_targets targets; /* may be set by the owner too */
	VECTOR(struct probe *) all;
	struct probe_group uprobes, kprobes;
};

struct probe_tracepoint {
	const char *system, *name; /* its directory in tracefs */
	uint64_t id;
};

void probe_warn_of_unreachable(const struct probe *probe, const char *event);
/* Call before installing. `single_tracepoint` keeps only the fields that all sites have. */
void probe_unify_fields(struct probe *probe, bool single_tracepoint);
/* Creates a tracepoint for the first site that has none, and for all sites with the same fields. */
bool probe_install_next(struct probes *probes, struct probe *probe, const char *event,
			struct probe_tracepoint *tracepoint);
bool probe_is_installed(const struct probe *probe);

/* Removes the probes that killed recorders left behind, once per process. */
void probes_remove_stale(struct probes *probes);
/* Also removes the tracepoints, so close their events first. */
void probes_free(struct probes *probes);
