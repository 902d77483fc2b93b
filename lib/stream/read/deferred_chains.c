#include "stream/read/deferred_chains.h"

#define WINDOW_SIZE (16 * MIB)

struct held {
	struct held *next;
	struct record record;
	uint64_t position, key;
	bool is_deferred;
	uint8_t bytes[];
};

static uint64_t key_of(uint64_t cookie, int32_t tid)
{
	return cookie ^ (uint64_t)(uint32_t)tid * 0x9e3779b97f4a7c15ULL;
}

static struct held *hold(struct joiner *joiner, struct held_queue *queue,
			 const struct record *record)
{
	struct held *held = memory_alloc(sizeof(*held) + record->size);

	*held = (struct held){.record = *record, .position = joiner->position};
	held->record.data = memcpy(held->bytes, record->data, record->size);
	*(queue->first ? &queue->last->next : &queue->first) = held;
	queue->last = held;
	joiner->position += sizeof(*held) + record->size;
	return held;
}

static struct held *pop(struct held_queue *queue)
{
	struct held *held = queue->first;

	queue->first = held->next;
	return held;
}

static void keep_chain(struct joiner *joiner, const struct record *record)
{
	struct cursor body = record_body(record);
	struct held *chain = hold(joiner, &joiner->chains, record);
	struct sample trailer;

	trailer_parse(record, &trailer);
	chain->key = key_of(cursor_u64(&body), trailer.tid);
	map_put(&joiner->chains_by_key, chain->key, chain);
	while (joiner->position - joiner->chains.first->position > 2 * WINDOW_SIZE) {
		struct held *oldest = pop(&joiner->chains);

		if (map_get(&joiner->chains_by_key, oldest->key) == oldest)
			map_remove(&joiner->chains_by_key, oldest->key);
		free(oldest);
	}
}

bool joiner_offer(struct joiner *joiner, const struct record *record)
{
	struct sample sample;

	if (record->type == RECORD_CALLCHAIN_DEFERRED) {
		keep_chain(joiner, record);
		return true;
	}
	if (record->type == PERF_RECORD_SAMPLE && event_has(record->event, PERF_SAMPLE_CALLCHAIN) &&
	    sample_parse(record, &sample) && callchain_is_deferred(sample.callchain)) {
		struct held *held = hold(joiner, &joiner->records, record);

		held->is_deferred = true;
		held->key = key_of(words_at(sample.callchain, sample.callchain.count - 1),
				   record->event->attr.sample_id_all ? sample.tid : -1);
		return true;
	}
	if (joiner_is_idle(joiner) || record->payload.size)
		return false;
	hold(joiner, &joiner->records, record);
	return true;
}

static struct span frames_of(const struct held *chain)
{
	struct cursor body = record_body(&chain->record);

	cursor_skip(&body, sizeof(uint64_t));
	return cursor_array(&body, cursor_u64(&body), sizeof(uint64_t));
}

/* Replaces the marker and cookie by the usual user marker and `frames`, or by nothing. */
static void splice(struct buffer *out, struct record *record, struct span frames)
{
	struct sample sample;

	(void)sample_parse(record, &sample);

	size_t chain_start = (size_t)(sample.callchain.data - record->data);
	size_t chain_end = chain_start + sample.callchain.count * sizeof(uint64_t);

	frames.size = min_u64(frames.size, (UINT16_MAX - record->size) / 8 * 8);
	out->size = 0;
	buffer_put(out, record->data, chain_end - 2 * sizeof(uint64_t));
	if (frames.size) {
		buffer_put_u64(out, PERF_CONTEXT_USER);
		buffer_put_span(out, frames);
	}
	store_u64(out->data + chain_start - sizeof(uint64_t),
		  (out->size - chain_start) / sizeof(uint64_t));
	buffer_put(out, record->data + chain_end, record->size - chain_end);
	record_set_size(out->data, (uint16_t)out->size);
	record->data = out->data;
	record->size = (uint32_t)out->size;
}

bool joiner_next(struct joiner *joiner, struct record *record)
{
	const struct held *first = joiner->records.first;

	if (!first)
		return false;

	const struct held *chain =
		first->is_deferred ? map_get(&joiner->chains_by_key, first->key) : NULL;

	if (first->is_deferred && !chain && !joiner->ended &&
	    joiner->position - first->position < WINDOW_SIZE)
		return false;
	free(joiner->delivered);
	joiner->delivered = pop(&joiner->records);
	*record = first->record;
	if (first->is_deferred)
		splice(&joiner->joined, record, chain ? frames_of(chain) : span_of(NULL, 0));
	joiner->unjoined += first->is_deferred && !chain;
	return true;
}

void joiner_free(struct joiner *joiner)
{
	while (joiner->records.first)
		free(pop(&joiner->records));
	while (joiner->chains.first)
		free(pop(&joiner->chains));
	map_free(&joiner->chains_by_key);
	free(joiner->delivered);
	buffer_free(&joiner->joined);
	*joiner = (struct joiner){0};
}
