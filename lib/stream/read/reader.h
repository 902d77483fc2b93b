/*
 * The one reader. Whatever form an input has, it comes out as pipe-mode streams of plain records:
 *
 *	while (reader_next_stream(reader))
 *		while (reader_next(reader, &record))
 *			...
 *
 * Each input gives one stream, or several if they were concatenated. Within a stream:
 * - records are expanded, in the host's byte order and checked (see stream/record.h);
 * - ATTRs come first, and a file's features follow as FEATURE, TRACING_DATA and BUILD_ID records;
 * - deferred call chains are joined to their samples, and carried records are unwrapped;
 * - seal records, compressed records and the feature that announces them never appear.
 *
 * The reader reports faults itself, through base/diag.h, and then delivers whatever else it can.
 */
#pragma once

#include "base/date.h"
#include "base/diag.h"
#include "base/strlist.h"
#include "stream/header.h"

struct reader;

/*
 * "-" is standard input, as is an empty list. A folder stands for the recordings under it (see
 * stream/read/folder.h). Files are opened in turn; the names must last.
 */
struct reader *reader_create(char *const *paths, size_t count);
/* Reads from a descriptor, which stays the caller's. */
struct reader *reader_create_from_fd(int fd, const char *name);
void reader_destroy(struct reader *reader);
/* Before the first stream: lets it skip those pieces of folders that lie outside the range. */
void reader_limit_time(struct reader *reader, struct time_range range);
/* Before the first stream: the inputs, with each folder's recordings in its place. */
strlist reader_list_inputs(struct reader *reader);
/* Leaves out the next so many of those. */
void reader_skip_inputs(struct reader *reader, size_t count);

/* Moves to the next stream, reading through what is left of this one. */
bool reader_next_stream(struct reader *reader);
/* At the end of a stream: the name of the input in which another starts, or NULL. */
const char *reader_find_next_stream(struct reader *reader);
/* False at the end of the current stream. */
bool reader_next(struct reader *reader, struct record *record);
/*
 * Takes samples that need no more reading or work, lie back to back and are in time order: at most
 * `most`, in at most `most_bytes` if there are several. 0 if the next record is for reader_next().
 */
size_t reader_next_samples(struct reader *reader, struct timed_record *samples, size_t most,
			   size_t most_bytes);
/* The same address for the reader's whole life. */
const struct stream_header *reader_header(const struct reader *reader);
/* False if part of the current stream is missing or damaged, here or in an earlier stage. */
bool reader_stream_is_whole(const struct reader *reader);
/* The worst fault in any input so far: STATUS_FAILED, STATUS_DAMAGED or STATUS_OK. */
enum status reader_status(const struct reader *reader);
/* Ends all reading, and reports nothing. It may be called from the idle hook. */
void reader_stop(struct reader *reader);

/*
 * `idle` is called from within a read that has to wait for input, which is the moment to flush. It
 * returns the milliseconds after which to call it again if nothing comes, or -1. It is also called
 * when a signal interrupts the wait.
 */
void reader_on_idle(struct reader *reader, int (*idle)(void *context), void *context);

/*
 * Lets a file be mapped once it has a sample of at least this size. A record that lies within the
 * returned span, which follows the current input, stays valid until the next stream.
 */
const struct span *reader_allow_mapping(struct reader *reader, uint32_t sample_size);
/* Call it after using such records. False, after a report, if the file has changed under them. */
bool reader_check_mapping(struct reader *reader);

/*
 * For commands that add samples up: lets reader_next_samples() give a dense stream's samples as
 * records of type RECORD_SAMPLE_REFERENCE (see stream/dense/reference.h). A copy of one stays valid
 * until the next stream, or until its time is released. The sooner that is, the more there can be.
 */
void reader_allow_references(struct reader *reader);
void reader_release_references(struct reader *reader, uint64_t time);

/*
 * For filters that only pass samples on: lets consecutive samples come as one record of type
 * RECORD_SAMPLE_RUN, whose bytes are theirs, back to back. The writer accepts such a record.
 */
void reader_allow_runs(struct reader *reader);
