/* What the flame page and the still graph share: their stacks, colours and captions. */
#pragma once

#include "aggregate/collector.h"
#include "aggregate/fold.h"
#include "formats/format.h"

#define FLAME_TITLE "Flame graph"

/* A kind of frame's colour is hsl(hue + spread * x, saturation, light) for an x from 0 to 1. */
struct frame_style {
	const char *name;
	unsigned hue, spread, saturation, light;
};

extern const struct frame_style frame_styles[];
extern const size_t frame_style_count;

struct flame_graph {
	const struct profile_event *event, *baseline; /* the second may be NULL */
	struct folded_stacks stacks;
};

struct consumer *flame_collector_create(struct session *session, struct output *output,
					const struct format_options *options,
					void (*write)(struct output *, const struct profile *,
						      void *));
/* Free its `stacks`. */
struct flame_graph flame_graph_fold(const struct profile *profile, const struct frame_names *names,
				    const struct profile_event *event);
/* These append untrusted text: the command, hosts, time and labels; and a warning or nothing. */
void flame_put_about(struct buffer *out, const struct profile *profile);
void flame_put_damage(struct buffer *out, const struct profile *profile);
