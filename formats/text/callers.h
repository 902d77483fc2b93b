/*
 * Prints a sample's stack, and keeps the text of its callers, which recur far more often than whole
 * stacks do. A later sample with the same callers has only its ip looked up. The cache is emptied
 * whenever it outgrows a fixed size. A zeroed one is empty.
 */
#pragma once

#include "aggregate/stack_cache.h"
#include "formats/text/frames.h"

struct callers_cache {
	struct stack_cache offsets; /* into `texts` */
	struct buffer texts;        /* each after its size, in 32 bits */
	uint64_t clears;
};

/* The flags with which a plain chain's first address is looked up. */
static inline unsigned leaf_lookup(const struct session *session, unsigned lookup, uint64_t fields)
{
	if (session->options->inlines)
		return (lookup & ~LOOKUP_FUNCTIONS) | LOOKUP_INLINES;
	return has_default_style(fields) ? lookup : lookup & ~LOOKUP_FUNCTIONS;
}

/* The frame that leaf_lookup() gave. Needs FRAME_ROOM open at `at`. */
ALWAYS_INLINE uint8_t *put_leaf(uint8_t *at, struct frame_printer *frames, uint64_t fields,
				unsigned lookup, uint64_t address, uint32_t place_id,
				struct buffer *out)
{
	if (!(lookup & LOOKUP_FUNCTIONS)) {
		text_close(out, at);
		frame_print_lines(frames, fields, address, place_id, out);
		return text_open(out, 0);
	}
	*at++ = '\t';
	at = put_default_frame(at, frames, address, address, place_id, out);
	*at++ = '\n';
	return at;
}

static inline struct span callers_text(const struct callers_cache *cache, uint32_t offset)
{
	const uint8_t *at = cache->texts.data + offset;

	return span_of(at + sizeof(uint32_t), load_u32(at));
}

/* `lookup` must be the same in every call. */
void callers_print_stack(struct callers_cache *cache, struct frame_printer *frames,
			 struct session *session, const struct step *step, unsigned lookup,
			 uint64_t fields, struct buffer *out);
void callers_cache_free(struct callers_cache *cache);
