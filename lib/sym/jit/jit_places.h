/*
 * The places of JIT code, for each process of a view.
 *
 * A runtime reuses addresses, so an address is looked up every time, and is embedded again
 * whenever its name has changed. A process's state is dropped when it exits or execs.
 */
#pragma once

#include "sym/view.h"

/* `context->process` must not be NULL. */
const struct place *jit_places_find(struct machine_view *view, const struct sample_context *context,
				    uint64_t ip, bool is_return);
/* The process has mapped its jitdump, which is how a runtime announces the file. */
void jit_places_add_dump(struct machine_view *view, const struct process *process, uint64_t time);
void jit_places_forget(struct machine_view *view, const struct image *image);
/* Makes the next look-up of each address embed it again. */
void jit_places_embed_again(struct machine_view *view);
void jit_places_free(struct machine_view *view);
