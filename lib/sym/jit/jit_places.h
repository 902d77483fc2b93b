/*
 * The places of JIT code, for each process image of a view.
 *
 * An address is named by the stream, else by its image's files, else by those of the images that it
 * was inherited from. A runtime reuses addresses, so it is looked up every time, and is embedded
 * again whenever its name has changed. Addresses that had no name yet are tried again when the
 * process exits, as some runtimes write their map only then; those names follow their samples in
 * the stream, and a reader finds them by reading ahead.
 */
#pragma once

#include "sym/jit/code.h"
#include "sym/view.h"

/* `context->process` must not be NULL. With `if_named`, an unknown address gives NULL. */
const struct place *jit_places_find(struct machine_view *view, const struct sample_context *context,
				    const struct mapping *mapping, uint64_t ip, bool is_return,
				    bool if_named);
/* The function at an address as the files give it, or NULL. It lasts until the next look-up. */
const struct jit_function *jit_places_function(struct machine_view *view,
					       const struct process *process,
					       const struct mapping *mapping, uint64_t address);
/* Appends up to `size` bytes of that function from the address on, if a jitdump has them. */
void jit_places_read_code(struct machine_view *view, const struct process *process,
			  const struct mapping *mapping, uint64_t address, size_t size,
			  struct buffer *out);
void jit_places_exit(struct machine_view *view, const struct image *image);
void jit_places_forget(struct machine_view *view, const struct image *image);
/* Embeds the names that have turned up for addresses that were unknown. */
void jit_places_embed_late(struct machine_view *view);
/* Makes the next look-up of each address embed it again. */
void jit_places_embed_again(struct machine_view *view);
void jit_places_free(struct machine_view *view);
