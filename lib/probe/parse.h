/*
 * The syntax of probes:
 *
 *   probe = (kind ":" [path ":"] | "sdt_") target ["/" terms "/"] [[":"] modifiers] {" " fetch}
 *
 * Terms and modifiers are the caller's business, so a probe is read in two steps, before and after
 * them. Each step moves `*at` on and reports its own failure.
 */
#pragma once

#include "base/buffer.h"
#include "probe/search.h"

/* Not for the form sdt_PROVIDER:NAME, which may be a tracepoint that perf probe made. */
bool probe_starts(const char *text);
/* Reads up to the end of the target. The caller has set `probes` and `event` in the search. */
bool probe_parse_target(struct probe_search *search, const char **at);
/* Reads the fetch arguments, then adds the probes that match. */
bool probe_parse_finish(struct probe_search *search, const char **at);

/* Appends the markers of "sdt:PATH[:GLOB]", or the functions of "uprobe:PATH[:GLOB]". */
bool probe_describe(struct arena *arena, const char *pattern, struct buffer *out);
/* Appends the targets' markers that match "PROVIDER:NAME", as sdt_PROVIDER:NAME. */
void probe_describe_markers(struct probes *probes, const char *glob, struct buffer *out);
