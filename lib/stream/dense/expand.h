/* Turns the columns of a dense block back into records, or into references to its tables. */
#pragma once

#include "base/cursor.h"
#include "stream/dense/tables.h"

/* Low bits are checked once a record, so this many bytes after COLUMN_BITS must be readable. */
#define DENSE_BITS_SLACK 128

/*
 * Fills the empty `out` with what stands for exactly `size` bytes of records, using up every
 * column. After false, the segment cannot go on. `swap` says that the records are in the other byte
 * order.
 */
bool dense_expand(struct dense_tables *tables, const struct span columns[COLUMN_COUNT], bool swap,
		  size_t size, struct buffer *out);
