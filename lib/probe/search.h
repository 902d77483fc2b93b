/* Finds the sites of a parsed probe. Every function reports its own failure. */
#pragma once

#include "probe/probe.h"

/* As in sdt_PROVIDER:NAME. */
#define MARKER_PREFIX "sdt_"

struct probe_search {
	struct probes *probes; /* receives what is found */
	const char *event;     /* as the user wrote it, without fetch arguments */
	const char *prefix;    /* the text before the target: "sdt:./server:" */
	const char *path;      /* after a search of $PATH; NULL in the kernel */
	const char *target;    /* PROVIDER:NAME, FUNCTION+OFFSET or an address */
	bool on_return;
	strlist fetch_words;
	struct probed_file file;
};

bool probe_search_sdt(struct probe_search *search);
/* For a marker without a path, which it opens in each file that has it. */
bool probe_search_marker_files(struct probe_search *search);
bool probe_search_functions(struct probe_search *search);
bool probe_search_kernel(struct probe_search *search);

/* `glob` is PROVIDER:NAME, or just NAME. */
bool sdt_matches(const struct sdt_note *note, const char *glob);
