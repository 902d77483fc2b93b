/*
 * The decoder of the dense encoding, which perfpipe-stream(5) specifies.
 *
 * A block of records travels as one or more RECORD_DENSE records. The decoder yields the original
 * bytes of whole records, each with a size that is valid in the stream's byte order. If its tables
 * allow that, most samples are references instead: see reference.h.
 */
#pragma once

#include "stream/dense/tables.h"

enum dense_result {
	DENSE_MORE, /* nothing to deliver until another record comes */
	DENSE_RECORDS,
	DENSE_DAMAGED,
	DENSE_TOO_NEW, /* a later version of the encoding */
};

struct dense_decoder;

/*
 * The tables stay the caller's, as references may outlast the decoder. `big_endian` is the stream's
 * byte order, and a segment in the other one is damage.
 */
struct dense_decoder *dense_decoder_create(struct dense_table_sets *sets, bool big_endian);
void dense_decoder_destroy(struct dense_decoder *decoder);
/* Takes the body of one RECORD_DENSE. `records` lasts until the next call. */
enum dense_result dense_decode(struct dense_decoder *decoder, struct span body,
			       struct span *records);
/* After a gap in the input: passes over records until one from which decoding can start afresh. */
void dense_decoder_reset(struct dense_decoder *decoder);
/* Whether it holds part of a block. */
bool dense_decoder_is_mid_block(const struct dense_decoder *decoder);
/* The size of the last block's records, were its references expanded. */
size_t dense_decoder_block_size(const struct dense_decoder *decoder);
