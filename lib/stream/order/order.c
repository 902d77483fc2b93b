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
	struct runs *runs;

	uint64_t newest, newest_at_mark; /* times taken in: so far, and up to the last round mark */
	uint64_t release_limit, released;
	bool releasing, source_ended;
	size_t unmarked_bytes;
	unsigned marks_owed;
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
	order->runs = runs_create(options->memory ? max_u64(options->memory, ORDER_LEAST_MEMORY)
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
	runs_destroy(order->runs);
	free(order);
}

bool order_failed(const struct order *order)
{
	return runs_failed(order->runs);
}

static inline bool release(struct order *order, struct record *record)
{
	const struct run_entry *entry = runs_take(order->runs, order->release_limit);

	if (likely(entry)) {
		record_point_at(record, (const uint8_t *)(entry + 1), entry->size,
				order->header->events.items[entry->event_index]);
		order->released = max_u64(order->released, entry->time);
		order->unmarked_bytes += entry->size;
	} else {
		order->releasing = false;
	}
	if (unlikely(order->unmarked_bytes >= (entry ? ROUND_PAIR_INTERVAL : 1))) {
		order->unmarked_bytes = 0;
		order->marks_owed = 2;
	}
	return entry;
}

/* Queues records until one overtakes the queue, which it returns, or some can be released. */
static bool take_in(struct order *order, struct record *record)
{
	while (order->source(order->context, record) && !runs_failed(order->runs)) {
		uint64_t time = record_time(record);

		if (likely(time)) {
			if (unlikely(time < order->released)) {
				order->late_count++;
				order->worst_lateness =
					max_u64(order->worst_lateness, order->released - time);
			}
			order->newest = max_u64(order->newest, time);
			runs_add(order->runs, record, time);
		} else if (record->type != RECORD_FINISHED_ROUND) {
			return true;
		} else if (!order->ignore_rounds) {
			order->release_limit = order->newest_at_mark;
			order->newest_at_mark = order->newest;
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
	static const struct perf_event_header mark = {RECORD_FINISHED_ROUND, 0, sizeof(mark)};

	for (;;) {
		if (unlikely(order->marks_owed)) {
			order->marks_owed--;
			*record = record_view(span_of(&mark, sizeof(mark)));
			return true;
		}
		if (likely(order->releasing)) {
			if (likely(release(order, record)))
				return true;
		} else if (order->source_ended) {
			return false;
		} else if (take_in(order, record)) {
			return true;
		}
	}
}

bool order_drain(struct order *order, struct record *record)
{
	order->release_limit = UINT64_MAX;
	if (!order->marks_owed && release(order, record))
		return true;
	return order->marks_owed && order_next(order, record);
}
