/*
 * Sorts one stream's records by time, stably and in bounded memory.
 *
 * A FINISHED_ROUND says that no later record is older than the newest one before the previous
 * FINISHED_ROUND, so everything up to that time can be released. Without rounds, all records wait
 * for the end, in temporary files once memory is full. A record without a time skips the queue. One
 * that is older than what was already released goes out as soon as possible, and is counted as
 * late.
 *
 * The input's FINISHED_ROUNDs are consumed, and the output gets pairs of its own (see
 * encode_round_pair()). A record's `offset` is not kept.
 */
#pragma once

#include "stream/order/merge_queue.h"
#include "stream/read/reader.h"

#define ORDER_DEFAULT_MEMORY (24 * MIB) /* with symbols, a command stays under 64 MiB */
#define ORDER_LEAST_MEMORY MIB

struct order_options {
	uint64_t memory;            /* 0: the default */
	bool ignore_rounds;         /* hold everything until the end, for a total order */
	const struct span *lasting; /* from reader_allow_mapping(), or NULL */
};

/* Stands in for reader_next(), for a caller that keeps some of the reader's records for itself. */
typedef bool order_source(void *context, struct record *record);

struct order;

/* For the reader's current stream. `source` may be NULL. */
struct order *order_create(const struct order_options *options, struct reader *reader,
			   order_source *source, void *context);
/* Warns if any record came too late. */
void order_report(const struct order *order);
void order_destroy(struct order *order);
/* False at the end, or after a reported failure of a temporary file. */
bool order_next(struct order *order, struct record *record);
/*
 * The next few records at once, without reading; they are valid until the next call. Returns how
 * many, or 0 if the next one must come through order_next().
 */
size_t order_next_batch(struct order *order, const struct timed_record *const **records);
/* The next queued record, without reading. It may be called from within the source. */
bool order_drain(struct order *order, struct record *record);
bool order_failed(const struct order *order);

void order_view_reference(struct order *order, const struct timed_record *timed,
			  struct record *record);

/* Makes a record of one from order_next_batch(). A reference is expanded, until the next call. */
static inline void order_view(struct order *order, const struct stream_header *header,
			      const struct timed_record *timed, struct record *record)
{
	if (unlikely(timed->type == RECORD_SAMPLE_REFERENCE)) {
		order_view_reference(order, timed, record);
		return;
	}
	record_point_at(record, timed->data, timed->size, header->events.items[timed->event_index]);
	record->type = timed->type;
}
