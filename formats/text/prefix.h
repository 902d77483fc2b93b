/*
 * The start of a line of text: the thread, CPU, misc flags and time, as far as -F asks for them.
 *
 * The thread's text is cached until it is renamed, and the seconds until they change. A printer
 * that is zeroed, but for its options, is ready for a stream.
 */
#pragma once

#include <time.h>

#include "base/digits.h"
#include "formats/text/options.h"
#include "machine/machine.h"
#include "stream/header.h"
#include "stream/sample.h"

#define PREFIX_CACHED_THREADS 256
#define PREFIX_LONGEST_THREAD 168 /* a name in which every byte is escaped, and two ids */

/* localtime_r() is slow, so its result is kept for the rest of the second. */
struct cached_date {
	time_t second;
	char text[32];
};

struct prefix_printer {
	struct time_options options;
	uint64_t base_time;            /* of the first or the previous line */
	const clock_references *clock; /* the stream's; never empty if TEXT_TOD is asked for */
	struct cached_date date;
	uint64_t second_start; /* in nanoseconds */
	uint8_t second_size, second_text[TEXT_SLACK];
	struct cached_thread {
		uint64_t comm_version;
		int32_t pid, tid;
		uint32_t style, size;
		uint8_t text[PREFIX_LONGEST_THREAD];
	} threads[PREFIX_CACHED_THREADS];
	struct buffer scratch;
};

/* Above a stack the thread's name is not padded, so that only frames start with white space. */
void prefix_print(struct prefix_printer *printer, uint64_t fields, bool has_stack,
		  const struct thread *thread, const struct sample *sample,
		  const struct record *record, struct buffer *out);

/* "YYYY-MM-DD HH:MM:SS.FRACTION", in local time. */
void print_time_of_day(struct cached_date *date, uint64_t since_epoch, bool nanoseconds,
		       struct buffer *out);
