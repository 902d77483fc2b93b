#include "formats/text/callers.h"

#include "stream/sum.h"

#define CACHE_LIMIT (8 * MIB)
/* A longer one is put together from its frames sooner than it comes back from memory. */
#define LONGEST_TEXT (4 * KIB)

static void keep_text(struct callers_cache *cache, struct stack_cache_entry key, struct span text)
{
	if (text.size > LONGEST_TEXT)
		return;
	if (cache->texts.size + text.size > CACHE_LIMIT) {
		stack_cache_free(&cache->offsets);
		cache->texts.size = 0;
		cache->clears++;
	}
	/* All at once, as growing would copy it. */
	(void)buffer_reserve(&cache->texts, cache->texts.capacity ? 0 : CACHE_LIMIT);
	key.number = (uint32_t)cache->texts.size;
	buffer_put_u32(&cache->texts, (uint32_t)text.size);
	buffer_put_span(&cache->texts, text);
	stack_cache_add(&cache->offsets, key);
}

void callers_print_stack(struct callers_cache *cache, struct frame_printer *frames,
			 struct session *session, const struct step *step, unsigned lookup,
			 uint64_t fields, struct buffer *out)
{
	const struct sample *sample = &step->sample;
	/* Whole lines are cached by place, so each caller needs a place of its own. */
	unsigned callers_lookup = lookup & ~LOOKUP_FUNCTIONS;
	struct words chain = session_chain(session);
	size_t leaf_index = chain_leaf_index(session->options, chain, sample->cpumode, sample->ip);

	if (!leaf_index) {
		frame_print_stack(frames, fields,
				  session_stack_of(session, chain, callers_lookup, false), out);
		return;
	}

	lookup = leaf_lookup(session, lookup, fields);

	/* Before the key, as a look-up may change the versions that go into that. */
	struct frame leaf = session_ip_frame(session, lookup);
	struct stack_cache_entry key = fingerprint_key_with(
		callers_fingerprint(callchain_fingerprint(chain, leaf_index),
				    names_fingerprint(session), step->thread->process),
		fields);

	stack_cache_prefetch(&cache->offsets, key);
	text_close(out, put_leaf(text_open(out, FRAME_ROOM), frames, fields, lookup, leaf.address,
				 leaf.place->id, out));
	if (likely(stack_cache_find(&cache->offsets, &key))) {
		stack_cache_count(session, key, sample_sum(sample).count);
		buffer_put_span(out, callers_text(cache, key.number));
		return;
	}

	struct stack callers = *stack_cache_build(session, chain, callers_lookup, &key);
	size_t start = out->size;

	callers.frames++;
	callers.count--;
	frame_print_stack(frames, fields, &callers, out);
	if (key.high)
		keep_text(cache, key, span_of(out->data + start, out->size - start));
}

void callers_cache_free(struct callers_cache *cache)
{
	stack_cache_free(&cache->offsets);
	buffer_free(&cache->texts);
}
