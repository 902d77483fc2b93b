/*
 * Puts one stream's records in time order, stably, in bounded memory.
 *
 * A FINISHED_ROUND promises that nothing after it is older than the newest record before the
 * previous one; that much is released at each. Without such marks everything waits for the end,
 * in unlinked temporary files once memory is full. A record without a time overtakes the queue,
 * and one that breaks the promise is released as soon as possible and counted as late.
 *
 * The input's round marks are consumed. The output has its own, in pairs, which let the next stage
 * release everything at once. A record's `offset` is lost on the way.
 */
#pragma once

#include "stream/header.h"

#define ORDER_DEFAULT_MEMORY (24 * MIB) /* with names beside it, a reader stays under 64 MiB */
#define ORDER_LEAST_MEMORY MIB

struct order_options {
	uint64_t memory;    /* 0: the default */
	bool ignore_rounds; /* hold everything until the end, for a total order */
};

/* Where the records come from; false at the end. reader_next() fits through order_read_reader(). */
typedef bool order_source(void *context, struct record *record);
bool order_read_reader(void *reader, struct record *record);

struct order;

/* Every record's event must be one of `header`'s. */
struct order *order_create(const struct order_options *options, const struct stream_header *header,
			   order_source *source, void *context);
/* Warns if any record came too late. */
void order_report(const struct order *order);
void order_destroy(struct order *order);
/* False at the end, or after a reported failure of a temporary file. */
bool order_next(struct order *order, struct record *record);
/* The next waiting record, without asking the source, from within which it may be called. */
bool order_drain(struct order *order, struct record *record);
bool order_failed(const struct order *order);
