/*
 * A terminal that frames of text overwrite, cut to its window.
 *
 * No mode outlasts a frame, so there is nothing to restore however the command ends. A frame would
 * erase any message below it, so from the first frame on, messages meant for a terminal are held
 * back and said after the last. There is one screen at a time.
 */
#pragma once

#include "base/output.h"

/* The lines that a frame may have. */
size_t screen_height(const struct output *output);
/* `text` is whole lines. A last frame that is also the first starts at the cursor. */
void screen_paint(struct output *output, const char *text, bool is_last);
/* Says what was held back. Call it once the last frame is flushed. */
void screen_release_messages(void);
