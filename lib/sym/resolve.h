/*
 * Resolves a frame that the frame cache does not have.
 *
 * The address is looked for among its binary's cached places, then in the stream's embedded names,
 * and last in files. Only a look-up that gets past the caches is embedded, so the caches must be
 * emptied when embedding starts.
 */
#pragma once

#include "sym/view.h"

/* Takes `frame->ip` and fills in the rest. True if it cached the frame under `tag`; never for 0. */
bool resolve_frame(struct machine_view *view, const struct sample_context *context, bool is_return,
		   uint64_t tag, struct frame *frame);
