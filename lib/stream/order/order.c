#include "stream/order/order.h"

#include "base/diag.h"
#include "stream/dense/reference.h"
#include "stream/encode.h"
#include "stream/sample.h"

struct order {
	struct reader *reader;
	const struct stream_header *header;
	order_source *source;
	void *context;
	bool ignore_rounds;
	const struct span *lasting;
	struct merge_queue *queue;
	struct taken_records taken;
	size_t delivered;     /* of those */
	struct buffer sample; /* of the last reference that was viewed */

	uint64_t newest, newest_at_round; /* the newest time: so far, and at the last round */
	uint64_t release_limit, released;
	bool releasing, source_ended;
	size_t bytes_since_rounds;
	unsigned rounds_pending;
	uint64_t late_count, worst_lateness;
};

struct order *order_create(const struct order_options *options, struct reader *reader,
			   order_source *source, void *context)
{
	struct order *order = memory_new(struct order);

	order->reader = reader;
	order->header = reader_header(reader);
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
	buffer_free(&order->sample);
	free(order);
}

bool order_failed(const struct order *order)
{
	return merge_queue_failed(order->queue);
}

/* False, and the end of releasing, if no record is due. */
static bool take_due(struct order *order)
{
	struct taken_records *taken = &order->taken;

	merge_queue_take(order->queue, order->release_limit,
			 ROUND_PAIR_INTERVAL - order->bytes_since_rounds, taken);
	order->delivered = 0;
	order->bytes_since_rounds += taken->bytes;
	if (taken->count) {
		order->released = max_u64(order->released, taken->items[taken->count - 1]->time);
	} else {
		order->releasing = false;
		reader_release_references(order->reader, order->release_limit);
	}
	if (order->bytes_since_rounds >= (taken->count ? ROUND_PAIR_INTERVAL : 1)) {
		order->bytes_since_rounds = 0;
		order->rounds_pending = 2;
	}
	return taken->count;
}

/* The records are in time order. */
static void enqueue(struct order *order, const struct timed_record *records, size_t count)
{
	const struct span *lasting = order->lasting;

	for (size_t i = 0; i < count && records[i].time < order->released; i++) {
		order->late_count++;
		order->worst_lateness =
			max_u64(order->worst_lateness, order->released - records[i].time);
	}
	order->newest = max_u64(order->newest, records[count - 1].time);
	/* Only a sample is checked again when it is parsed, so any other record is copied. */
	merge_queue_add(order->queue, records, count,
			records->type == PERF_RECORD_SAMPLE && lasting &&
				(uintptr_t)records->data - (uintptr_t)lasting->data <
					lasting->size);
}

/* Queues the plain samples that come next, and reads the record after them. */
static bool read_on(struct order *order, struct record *record)
{
	struct timed_record samples[MOST_ADDED_RECORDS];

	if (order->source)
		return order->source(order->context, record);
	for (size_t count; !merge_queue_failed(order->queue) &&
			   (count = reader_next_samples(order->reader, samples, ARRAY_SIZE(samples),
							MOST_ADDED_BYTES));)
		enqueue(order, samples, count);
	return reader_next(order->reader, record);
}

/* Queues records until some can be released (false) or one without a time comes (true). */
static bool fill_queue(struct order *order, struct record *record)
{
	while (read_on(order, record) && !merge_queue_failed(order->queue)) {
		uint64_t time = record_time(record);

		if (time) {
			enqueue(order,
				&(struct timed_record){time, record->data, record->size,
						       (uint16_t)record->event->index,
						       (uint16_t)record->type},
				1);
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

static inline bool has_taken(const struct order *order)
{
	return order->delivered < order->taken.count;
}

void order_view_reference(struct order *order, const struct timed_record *timed,
			  struct record *record)
{
	*record = record_view(dense_reference_expand((const void *)timed->data, &order->sample));
	record->event = order->header->events.items[timed->event_index];
}

bool order_next(struct order *order, struct record *record)
{
	static const struct perf_event_header round = {RECORD_FINISHED_ROUND, 0, sizeof(round)};

	while (unlikely(!has_taken(order))) {
		if (order->rounds_pending) {
			order->rounds_pending--;
			*record = record_view(span_of(&round, sizeof(round)));
			return true;
		}
		if (order->releasing)
			(void)take_due(order);
		else if (order->source_ended)
			return false;
		else if (fill_queue(order, record))
			return true;
	}
	order_view(order, order->header, order->taken.items[order->delivered++], record);
	return true;
}

size_t order_next_batch(struct order *order, const struct timed_record *const **records)
{
	if (!has_taken(order) && (order->rounds_pending || !order->releasing || !take_due(order)))
		return 0;

	size_t count = order->taken.count - order->delivered;

	*records = order->taken.items + order->delivered;
	order->delivered += count;
	return count;
}

bool order_drain(struct order *order, struct record *record)
{
	order->release_limit = UINT64_MAX;
	if (!has_taken(order) && !order->rounds_pending)
		(void)take_due(order);
	return (has_taken(order) || order->rounds_pending) && order_next(order, record);
}
