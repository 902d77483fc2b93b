/*
 * psort's job: one input is put in time order, and several are merged.
 *
 * Streams that are concatenated within an input stay apart, since a pipe gives no notice that
 * another follows: the first streams of all inputs make the first output stream, and so on.
 * `merge_all` first sets every stream aside in a temporary file, and then merges them all.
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
