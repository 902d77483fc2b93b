/*
 * Writes an answer as sealed streams: one, or one for each host and label set that the query keeps
 * apart. A stream has the host and labels that all of its pieces share, and their lost samples.
 *
 * Each sum becomes one sample (see stream/sum.h), and its time is its time of day. Unless the query
 * keeps threads apart, each thread name gets a made-up process.
 */
#pragma once

#include "store/query.h"
#include "stream/write/writer.h"

/* Leaves out the stacks that lack the query's functions. Returns the number of samples written. */
uint64_t answer_write(struct answer *answer, const struct query *query, struct writer *writer);
