/* From the words of a probe to its sites. Every function reports its own failure. */
#pragma once

#include "probe/probe.h"

struct probe_search {
	struct evlist *list;
	struct event_spec *spec;
	const char *lead;   /* as it was written, up to the target: "sdt:./server:" */
	const char *path;   /* as it was found, or NULL */
	const char *target; /* PROVIDER:NAME, FUNCTION+OFFSET or an address */
	bool on_return;
	strlist fetch_words;
	struct probed_file file;
};

bool probe_search_markers(struct probe_search *search);
bool probe_search_functions(struct probe_search *search);
bool probe_search_kernel(struct probe_search *search);

/* The first of the file's sites with this marker's provider and name. */
bool marker_is_first(const struct probed_file *file, const struct sdt_note *marker);
/* `glob` is PROVIDER:NAME, or just NAME. */
bool marker_matches(const struct sdt_note *marker, const char *glob);
bool marker_same(const struct sdt_note *a, const struct sdt_note *b);
