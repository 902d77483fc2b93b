#include "stream/read/deferred_chains.h"

#define WINDOW_SIZE (16 * MIB)

struct held_record {
	struct held_record *next;
	struct record record;
	uint64_t position, key;
	bool is_deferred;
	uint8_t bytes[];
};

static uint64_t key_of(uint64_t cookie, int32_t tid)
{
	return cookie ^ (uint64_t)(uint32_t)tid * 0x9e3779b97f4a7c15ULL;
}

static struct held_record *hold(struct deferred_chains *deferred, struct held_list *queue,
				const struct record *record)
{
	struct held_record *held = memory_alloc(sizeof(*held) + record->size);

	*held = (struct held_record){.record = *record, .position = deferred->position};
	held->record.data = memcpy(held->bytes, record->data, record->size);
	*(queue->first ? &queue->last->next : &queue->first) = held;
	queue->last = held;
	deferred->position += sizeof(*held) + record->size;
	return held;
}

static struct held_record *pop(struct held_list *queue)
{
	struct held_record *held = queue->first;

	queue->first = held->next;
	return held;
}

static void keep_chain(struct deferred_chains *deferred, const struct record *record)
{
	struct cursor body = record_body(record);
	struct held_record *chain = hold(deferred, &deferred->chains, record);
	struct sample trailer;

	trailer_parse(record, &trailer);
	chain->key = key_of(cursor_u64(&body), trailer.tid);
	map_put(&deferred->chains_by_key, chain->key, chain);
	while (deferred->position - deferred->chains.first->position > 2 * WINDOW_SIZE) {
		struct held_record *oldest = pop(&deferred->chains);

		if (map_get(&deferred->chains_by_key, oldest->key) == oldest)
			map_remove(&deferred->chains_by_key, oldest->key);
		free(oldest);
	}
}

bool deferred_chains_offer(struct deferred_chains *deferred, const struct record *record)
{
	struct sample sample;

	if (record->type == RECORD_CALLCHAIN_DEFERRED) {
		keep_chain(deferred, record);
		return true;
	}
	if (record->type == PERF_RECORD_SAMPLE && event_has(record->event, PERF_SAMPLE_CALLCHAIN) &&
	    sample_parse(record, &sample) && callchain_is_deferred(sample.callchain)) {
		struct held_record *held = hold(deferred, &deferred->records, record);

		held->is_deferred = true;
		held->key = key_of(words_at(sample.callchain, sample.callchain.count - 1),
				   record->event->attr.sample_id_all ? sample.tid : -1);
		return true;
	}
	if (deferred_chains_is_idle(deferred) || record->payload.size)
		return false;
	hold(deferred, &deferred->records, record);
	return true;
}

static struct span frames_of(const struct held_record *chain)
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

bool deferred_chains_next(struct deferred_chains *deferred, struct record *record)
{
	const struct held_record *first = deferred->records.first;

	if (!first)
		return false;

	const struct held_record *chain =
		first->is_deferred ? map_get(&deferred->chains_by_key, first->key) : NULL;

	if (first->is_deferred && !chain && !deferred->ended &&
	    deferred->position - first->position < WINDOW_SIZE)
		return false;
	free(deferred->delivered);
	deferred->delivered = pop(&deferred->records);
	*record = first->record;
	if (first->is_deferred)
		splice(&deferred->joined, record, chain ? frames_of(chain) : span_of(NULL, 0));
	deferred->unjoined += first->is_deferred && !chain;
	return true;
}

void deferred_chains_free(struct deferred_chains *deferred)
{
	while (deferred->records.first)
		free(pop(&deferred->records));
	while (deferred->chains.first)
		free(pop(&deferred->chains));
	map_free(&deferred->chains_by_key);
	free(deferred->delivered);
	buffer_free(&deferred->joined);
	*deferred = (struct deferred_chains){0};
}
