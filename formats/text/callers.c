#include "formats/text/callers.h"

#define CACHE_LIMIT (8 * MIB)

static void keep_text(struct callers_cache *cache, struct stack_cache_entry key, struct span text)
{
	if (cache->storage.size + cache->texts.count * sizeof(text) > CACHE_LIMIT)
		callers_cache_free(cache);
	key.number = (uint32_t)cache->texts.count;
	vector_push(&cache->texts, span_of(arena_copy(&cache->storage, text), text.size));
	stack_cache_add(&cache->numbers, key);
}

void callers_print_stack(struct callers_cache *cache, struct frame_printer *frames,
			 struct session *session, const struct step *step, unsigned lookup,
			 uint64_t fields, struct buffer *out)
{
	if (!has_plain_chain(session->options, &step->sample)) {
		frame_print_stack(frames, fields, session_stack(session, lookup), out);
		return;
	}

	struct stack_cache_entry key =
		callers_fingerprint(fields, step->sample.callchain,
				    resolver_versions(session->resolver, step->thread->process));

	stack_cache_prefetch(&cache->numbers, key);

	struct frame leaf = session_ip_frame(
		session, lookup | (session->options->inlines ? LOOKUP_INLINES : 0));
	const struct stack_cache_entry *known = stack_cache_find(&cache->numbers, key);

	if (likely(known))
		__builtin_prefetch(&cache->texts.items[known->number]);
	frame_print_stack(frames, fields, &(struct stack){.frames = &leaf, .count = 1}, out);
	if (likely(known)) {
		buffer_put_span(out, cache->texts.items[known->number]);
		return;
	}

	uint64_t before = unrepeatable_work(session);
	struct stack callers = *session_stack(session, lookup);
	size_t start = out->size;

	callers.frames++;
	callers.count--;
	frame_print_stack(frames, fields, &callers, out);
	if (unrepeatable_work(session) == before)
		keep_text(cache, key, span_of(out->data + start, out->size - start));
}

void callers_cache_free(struct callers_cache *cache)
{
	stack_cache_free(&cache->numbers);
	vector_free(&cache->texts);
	arena_free(&cache->storage);
}
