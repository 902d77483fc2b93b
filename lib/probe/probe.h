/*
 * sdt:, uprobe:, uretprobe:, kprobe: and kretprobe: events.
 *
 * Naming a probe only finds its sites. Installing makes it a tracepoint, under a lease, with every
 * site in the one event. Every function reports its own failure.
 */
#pragma once

#include "probe/fetch.h"

struct probe_site {
	const char *place; /* ":OFFSET(SEMAPHORE)" in a file, or the kernel's SYMBOL+OFFSET */
	fetch_list fetches;
	bool installed;
};

struct probe {
	const char *path; /* NULL in the kernel */
	bool on_return;
	bool semaphore_has_alias;
	const char *event; /* a name that tracefs will take */
	VECTOR(struct probe_site) sites;
};

bool probe_starts(const char *text);
/* Reads a probe at `*at`, with its terms, modifiers and fetch arguments, and adds its requests. */
bool probe_resolve(struct evlist *list, const char **at, struct event_spec *spec);
/* Appends the markers of "sdt:PATH[:GLOB]", or the functions of "uprobe:PATH[:GLOB]". */
bool probe_describe(struct event_sources *sources, const char *pattern, struct buffer *out);

/* Gives each probe's request its config. Also removes what killed recorders left. */
bool probes_install(struct evlist *list, const struct sampling *sampling);
void probes_free(struct event_sources *sources);
