/*
 * Prints a sample's stack, and keeps the text of its callers, which recur far more often than whole
 * stacks do. A later sample with the same callers has only its ip looked up. The cache is emptied
 * whenever it outgrows a fixed size. A zeroed one is empty.
 */
#pragma once

#include "aggregate/stack_cache.h"
#include "formats/text/frames.h"

struct callers_cache {
	struct stack_cache numbers;
	VECTOR(struct span) texts; /* by number */
	struct arena storage;
};

/* `lookup` must be the same in every call. */
void callers_print_stack(struct callers_cache *cache, struct frame_printer *frames,
			 struct session *session, const struct step *step, unsigned lookup,
			 uint64_t fields, struct buffer *out);
void callers_cache_free(struct callers_cache *cache);
