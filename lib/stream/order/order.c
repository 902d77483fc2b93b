#include "stream/order/order.h"

#include "base/diag.h"
#include "stream/encode.h"
#include "stream/order/merge_queue.h"
#include "stream/read/reader.h"
#include "stream/sample.h"

struct order {
	const struct stream_header *header;
	order_source *source;
	void *context;
	bool ignore_rounds;
	const struct span *lasting;
	struct merge_queue *queue;

	uint64_t newest, newest_at_round; /* the newest time: so far, and at the last round */
	uint64_t release_limit, released;
	bool releasing, source_ended;
	size_t bytes_since_rounds;
	unsigned rounds_pending;
	uint64_t late_count, worst_lateness;
};

bool order_read_reader(void *reader, struct record *record)
{
	return reader_next(reader, record);
}

struct order *order_create(const struct order_options *options, const struct stream_header *header,
			   order_source *source, void *context)
{
	struct order *order = memory_new(struct order);

	order->header = header;
	order->source = source;
	order->context = context;
	order->ignore_rounds = options->ignore_rounds;
	order->lasting = options->lasting;
	order->queue =
		merge_queue_create(options->memory ? max_u64(options->memory, ORDER_LEAST_MEMORY)
						   : ORDER_DEFAULT_MEMORY);
	return order;
}

void order_report(const struct order *order)
{
	if (order && order->late_count)
		diag_warn("%s: %llu records came too late for time order, by up to %.6f s; "
			  "psort --full orders them all",
			  order->header->input, (unsigned long long)order->late_count,
			  (double)order->worst_lateness / NS_PER_SECOND);
}

void order_destroy(struct order *order)
{
	if (!order)
		return;
	merge_queue_destroy(order->queue);
	free(order);
}

bool order_failed(const struct order *order)
{
	return merge_queue_failed(order->queue);
}

static inline bool release(struct order *order, struct record *record)
{
	const struct merge_queue_entry *entry =
		merge_queue_take(order->queue, order->release_limit);

	if (likely(entry)) {
		struct span bytes = merge_queue_entry_bytes(entry);

		record_point_at(record, bytes.data, (uint32_t)bytes.size,
				order->header->events.items[entry->event_index]);
		/* Its header was checked, but a mapped file may have changed since. */
		if (unlikely(entry->is_reference))
			record->type = PERF_RECORD_SAMPLE;
		order->released = max_u64(order->released, entry->time);
		order->bytes_since_rounds += bytes.size;
	} else {
		order->releasing = false;
	}
	if (unlikely(order->bytes_since_rounds >= (entry ? ROUND_PAIR_INTERVAL : 1))) {
		order->bytes_since_rounds = 0;
		order->rounds_pending = 2;
	}
	return entry;
}

static inline bool may_stay_in_place(const struct order *order, const struct record *record)
{
	return record_is_large_sample(record) && order->lasting &&
	       (uintptr_t)record->data - (uintptr_t)order->lasting->data < order->lasting->size;
}

/* Queues records until some can be released (false) or one without a time comes (true). */
static bool fill_queue(struct order *order, struct record *record)
{
	while (order->source(order->context, record) && !merge_queue_failed(order->queue)) {
		uint64_t time = record_time(record);

		if (likely(time)) {
			if (unlikely(time < order->released)) {
				order->late_count++;
				order->worst_lateness =
					max_u64(order->worst_lateness, order->released - time);
			}
			order->newest = max_u64(order->newest, time);
			if (unlikely(may_stay_in_place(order, record)))
				merge_queue_add_reference(order->queue, record, time);
			else
				merge_queue_add(order->queue, record, time);
		} else if (record->type != RECORD_FINISHED_ROUND) {
			return true;
		} else if (!order->ignore_rounds) {
			order->release_limit = order->newest_at_round;
			order->newest_at_round = order->newest;
			order->releasing = true;
			return false;
		}
	}
	order->release_limit = UINT64_MAX;
	order->releasing = order->source_ended = true;
	return false;
}

bool order_next(struct order *order, struct record *record)
{
	static const struct perf_event_header round = {RECORD_FINISHED_ROUND, 0, sizeof(round)};

	for (;;) {
		if (unlikely(order->rounds_pending)) {
			order->rounds_pending--;
			*record = record_view(span_of(&round, sizeof(round)));
			return true;
		}
		if (likely(order->releasing)) {
			if (likely(release(order, record)))
				return true;
		} else if (order->source_ended) {
			return false;
		} else if (fill_queue(order, record)) {
			return true;
		}
	}
}

bool order_drain(struct order *order, struct record *record)
{
	order->release_limit = UINT64_MAX;
	if (!order->rounds_pending && release(order, record))
		return true;
	return order->rounds_pending && order_next(order, record);
}
