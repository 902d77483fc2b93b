/*
 * Writes one stream as a seekable perf.data file that perf 6.1 and later open.
 *
 * The attrs come first and the records after them, under a header that says "not finished"; so a
 * file that is cut short reads like that of a killed recorder. The features and the true header
 * are written last. Output that cannot seek goes through a temporary file.
 */
#pragma once

#include "base/output.h"
#include "stream/header.h"

struct perf_data;

/* NULL after a reported failure. */
struct perf_data *perf_data_create(struct output *output, const struct stream_header *header);
/* Takes each record of the stream. False once writing has failed. */
bool perf_data_put(struct perf_data *file, const struct record *record);
/* Completes and frees the file. `whole` is false if the stream is missing records. */
void perf_data_finish(struct perf_data *file, bool whole);
