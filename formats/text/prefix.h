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
#define NS_PER_US 1000
#define PREFIX_USUAL_THREAD 32
#define PREFIX_LONGEST_THREAD 556 /* a name in which every byte is escaped, and two ids */
#define PREFIX_ROOM (PREFIX_LONGEST_THREAD + 64) /* with the CPU and the time */

/* localtime_r() is slow, so its result is kept for the rest of the second. */
struct cached_date {
	time_t second;
	char text[32];
};

struct cached_thread {
	uint64_t key;   /* the name's version, and then the style */
	int32_t ids[2]; /* pid and tid */
	uint32_t size;
	uint8_t text[PREFIX_LONGEST_THREAD];
};

struct prefix_printer {
	struct time_options options;
	uint64_t base_time;            /* of the first or the previous line */
	const clock_references *clock; /* the stream's; never empty if TEXT_TOD is asked for */
	struct cached_date date;
	uint64_t second_start, second_length; /* in nanoseconds; both 0 at first */
	uint8_t second_size, second_text[TEXT_SLACK];
	struct cached_thread threads[PREFIX_CACHED_THREADS];
	struct buffer scratch;
};

/* Above a stack the thread's name is not padded, so that only frames start with white space. */
void prefix_print(struct prefix_printer *printer, uint64_t fields, bool has_stack,
		  const struct thread *thread, const struct sample *sample,
		  const struct record *record, struct buffer *out);

/* "YYYY-MM-DD HH:MM:SS.FRACTION", in local time. */
void print_time_of_day(struct cached_date *date, uint64_t since_epoch, bool nanoseconds,
		       struct buffer *out);

/* The rest of this file is the parts of prefix_print() that most lines need. */

#define THREAD_STYLE_BITS 4

static inline uint32_t prefix_thread_style(uint64_t fields, bool has_stack)
{
	return (uint32_t)(fields & (TEXT_COMM | TEXT_PID | TEXT_TID)) << 1 | has_stack;
}

void prefix_cache_thread(struct prefix_printer *printer, struct cached_thread *cached, uint64_t key,
			 const void *ids, const char *comm);
void prefix_start_second(struct prefix_printer *printer, uint64_t time);
uint8_t *put_unusual_cpu(uint8_t *at, int32_t cpu);

/* `ids` are the pid and the tid, at any alignment. */
static inline uint8_t *put_thread(uint8_t *at, struct prefix_printer *printer, uint32_t style,
				  const struct thread *thread, const void *ids)
{
	uint32_t tid = load_u32((const uint8_t *)ids + sizeof(int32_t));
	struct cached_thread *cached = &printer->threads[(2 * tid + style) % PREFIX_CACHED_THREADS];
	uint64_t key = thread->comm_version << THREAD_STYLE_BITS | style;

	if (unlikely(cached->key != key || load_u64(cached->ids) != load_u64(ids)))
		prefix_cache_thread(printer, cached, key, ids, thread->comm);
	memcpy(at, cached->text, PREFIX_USUAL_THREAD);
	if (unlikely(cached->size > PREFIX_USUAL_THREAD))
		memcpy(at, cached->text, cached->size);
	return at + cached->size;
}

static inline uint8_t *put_cpu(uint8_t *at, int32_t cpu)
{
	if (unlikely((uint32_t)cpu > 999))
		return put_unusual_cpu(at, cpu);
	*at = '[';
	return mempcpy(put_three_digits(at + 1, (uint32_t)cpu), "] ", 2);
}

static inline uint8_t *put_time(uint8_t *at, struct prefix_printer *printer, uint64_t time)
{
	if (unlikely(time - printer->second_start >= printer->second_length))
		prefix_start_second(printer, time);

	uint32_t fraction = (uint32_t)(time - printer->second_start);
	size_t second_size = printer->second_size;
	bool nanoseconds = printer->options.ns;

	memcpy(at, printer->second_text, 16);
	at = put_six_digits(at + second_size, fraction / NS_PER_US);
	if (unlikely(nanoseconds))
		at = put_three_digits(at, fraction % NS_PER_US);
	return mempcpy(at, ": ", 2);
}
