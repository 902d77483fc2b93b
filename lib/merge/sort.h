/*
 * Sorts one input by time, or merges several.
 *
 * Streams that are concatenated within an input stay apart, because a pipe does not say that
 * another will follow. The first streams of all inputs make the first output stream, and so on.
 * `merge_all` instead copies every stream to a temporary file, and then merges them all.
 */
#pragma once

#include "stream/order/order.h"
#include "stream/write/writer.h"

struct sort_options {
	struct order_options order;
	bool merge_all;
};

/* An empty list of paths is standard input. */
void sort_inputs(char *const *paths, size_t count, const struct sort_options *options,
		 struct writer *writer, const struct output *output);
