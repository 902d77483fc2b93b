/*
 * The start of a line of text: who, where and when, as far as the fields ask for it.
 *
 * A thread's part is rendered once for each of its names, and a time's seconds once a second.
 * A printer that is zeroed, but for its style, is ready for a stream.
 */
#pragma once

#include "formats/text/digits.h"
#include "machine/machine.h"
#include "stream/header.h"
#include "stream/sample.h"

#define PREFIX_CACHED_THREADS 256
#define PREFIX_LONGEST_THREAD 168 /* a name of escapes only, and two ids */

struct time_style {
	bool nanoseconds;
	bool since_start, since_previous;
};

struct prefix_printer {
	struct time_style style;
	uint64_t base_time; /* of the first or the previous line */
	bool has_wall_clock;
	uint64_t wall_clock_lead; /* what to add to a time stamp to get the time of day */
	uint64_t second_start;    /* in nanoseconds */
	uint8_t second_size, second_text[TEXT_SLACK];
	struct cached_thread {
		uint64_t comm_version;
		int32_t pid, tid;
		uint32_t style, size;
		uint8_t text[PREFIX_LONGEST_THREAD];
	} threads[PREFIX_CACHED_THREADS];
	struct buffer scratch;
};

void prefix_printer_free(struct prefix_printer *printer);
/* False if the stream does not say what the time of day was. */
bool prefix_learn_wall_clock(struct prefix_printer *printer, const struct stream_header *header);
/* A line that heads a stack does not pad the name, so that it differs from the frames below. */
void prefix_print(struct prefix_printer *printer, uint64_t fields, bool heads_stack,
		  const struct thread *thread, const struct sample *sample,
		  const struct record *record, struct buffer *out);

/* "YYYY-MM-DD HH:MM:SS.FRACTION", in local time. */
void print_time_of_day(uint64_t since_epoch, bool nanoseconds, struct buffer *out);
