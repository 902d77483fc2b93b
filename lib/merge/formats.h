/*
 * The union of several streams' tracepoint formats.
 *
 * Within a boot a number keeps its meaning, except that the kernel reuses those of removed probes.
 * A format whose number is taken by a different one gets a new number. A zeroed union is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "stream/tracing.h"

struct format_union {
	struct tracing_data merged;
	struct map by_number; /* to the format's position, from 1 */
	struct arena texts;
	bool started;
};

/* `blob` must outlive the union. Each number that had to change is entered in `renumbered`. */
void format_union_add(struct format_union *formats, struct span blob, struct map *renumbered);
/* Appends the merged blob, if there is one, and frees the union. */
void format_union_finish(struct format_union *formats, struct buffer *blob);
