/*
 * Redraws a terminal in place, with text that is cut to fit its window.
 *
 * Each redraw restores the modes that it changes, so the command may end at any time. A redraw
 * would erase messages, so if standard error is a terminal they are held back until exit.
 */
#pragma once

#include "base/output.h"

/* The number of lines that can be drawn. */
size_t terminal_height(const struct output *output);
/* `text` is whole lines. If the first drawing is also the last, it starts at the cursor. */
void terminal_draw(struct output *output, const char *text, bool is_last);
