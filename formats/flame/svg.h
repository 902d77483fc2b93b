/*
 * A flame graph as a still picture: the format svg, and what the flame page shows where scripts are
 * forbidden. It has no script and no style sheet, since policies that forbid one often forbid both.
 */
#pragma once

#include "formats/flame/graph.h"

/* Appends an svg element for the first event that has samples. */
void flame_put_svg(struct output *output, const struct profile *profile,
		   const struct frame_names *names, const char *title);
