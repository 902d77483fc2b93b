/*
 * Merges recordings from one boot into one stream in time order.
 *
 * Each input is sorted on its own and read only as far as the merge has come, so live pipes work.
 * An input's preamble, such as the tasks that already ran, is written just before its first timed
 * record. Readers apply a record without a time at once, ahead of those that they hold for sorting.
 * So once the merged stream is under way, such a record about a task gets the time of its input's
 * next record; otherwise an earlier sample could get its thread's later name.
 */
#pragma once

#include "stream/order/order.h"
#include "stream/read/reader.h"
#include "stream/write/writer.h"

/*
 * Merges the current streams of the readers, which share the memory that `options` allows. `whole`
 * is false if records are already known to be missing. Returns false after a reported failure.
 */
bool merge_streams(struct reader *const *readers, size_t count, const struct order_options *options,
		   bool whole, struct writer *writer, const struct output *output);
