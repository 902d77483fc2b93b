/*
 * The dense encoding's constants and types; perfpipe-stream(5) specifies it.
 *
 * A block holds whole records, split into columns. It is stored in pieces, one to each
 * RECORD_DENSE. A segment is a series of blocks that share tables and one zstd frame, so damage
 * loses the rest of a segment. Any change to what is written needs a new DENSE_VERSION.
 */
#pragma once

#include "stream/wire.h"

#define DENSE_VERSION 1
#define DENSE_PIECE_HEADER_SIZE 4 /* version, flags, sequence number (low byte first) */

/* Limits, in bytes of decoded records unless named otherwise. */
#define DENSE_SEGMENT_MAX (8 * MIB)
#define DENSE_BLOCK_MAX (1 * MIB)
#define DENSE_COLUMNS_MAX (4 * MIB) /* a block's columns together, and its pieces together */
#define DENSE_TABLE_MAX (1 << 18)   /* entries in any one table */
#define DENSE_WINDOW_LOG_MAX 23
#define DENSE_HEAD_MAX 80

enum dense_piece_flag {
	PIECE_STARTS_SEGMENT = 1,
	PIECE_ENDS_BLOCK = 2,
	PIECE_BIG_ENDIAN = 4,
	PIECE_FLAGS = 7,
};

enum dense_method {
	METHOD_STORED,
	METHOD_ZSTD
};

enum dense_column {
	COLUMN_BITS, /* the low bits of all numbers: noise, so never compressed */
	COLUMN_CONTROL,
	COLUMN_SHAPE,
	COLUMN_TIME,
	COLUMN_PERIOD,
	COLUMN_ADDR,
	COLUMN_IP,
	COLUMN_PAGE,
	COLUMN_CHAIN,
	COLUMN_FRAME,
	COLUMN_PAYLOAD,
	COLUMN_LENGTH,
	COLUMN_NEW_PAGES,
	COLUMN_NEW_SHAPES,
	COLUMN_VERBATIM,
	COLUMN_BYTES,
	COLUMN_COUNT
};

/* One byte for each record. Where an OTHER bit is clear, the table entry is the guessed one. */
enum dense_control {
	CONTROL_OTHER_SHAPE = 1,
	CONTROL_OTHER_IP = 2,
	CONTROL_OTHER_CHAIN = 4,
	CONTROL_OTHER_PAYLOAD = 8,
	CONTROL_TIME_FROM_PREVIOUS = 16,
	CONTROL_VERBATIM = 32, /* stands alone */
};

/* A reference is the index of a table entry, or one of these. */
#define REFERENCE_NEW UINT64_MAX
#define REFERENCE_GUESSED (UINT64_MAX - 1) /* in COLUMN_FRAME only */

#define DENSE_PAGE_BITS 12

/* What follows a record's head, in this order. */
enum dense_part {
	PART_COUNTERS = 1,
	PART_CHAIN = 2,
	PART_PAYLOAD = 4,
	PART_TAIL = 8,
	PART_ALL = 15,
};

/* The start of a record, with holes for the fields that change from one record to the next. */
struct dense_form {
	uint8_t head_size, parts;
	uint8_t time_at, period_at, addr_at, ip_at; /* 0: no such hole */
	uint8_t head[DENSE_HEAD_MAX];
};

#define DENSE_FORM_PREFIX_SIZE offsetof(struct dense_form, head)

/* Records that have a form in common, and what is guessed about the next one of them. */
struct dense_shape {
	struct dense_form form;
	uint32_t clock; /* shapes of one thread share their latest time */
	uint64_t step;  /* the expected time between two records */
	uint64_t period, addr;
	uint32_t next_shape, ip, payload;
};

/*
 * A number is a symbol, which zstd's entropy coder sees, and low bits, which it does not. The
 * symbol holds the sign and the magnitude's top three bits with their position.
 */
#define SYMBOL_NEGATIVE 128 /* the number is the complement of the magnitude */
#define SYMBOL_WIDE 124     /* the magnitude is 64 low bits */

static inline unsigned symbol_low_bits(unsigned symbol)
{
	return (unsigned)max_u64(symbol / 4, 1) - 1;
}

static inline uint64_t number_magnitude(uint64_t number)
{
	return number ^ -(number >> 63);
}
