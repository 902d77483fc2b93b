/*
 * Encoders for records.
 *
 * Each appends whole records to a buffer, for writer_put_built(). Those for kernel types take the
 * stream's first event and add an all-zero trailer of its size. That means "no time", so a reader
 * acts on the record as soon as it arrives.
 */
#pragma once

#include "base/buffer.h"
#include "stream/sample.h"
#include "stream/sideband.h"

/* Opens a record and returns where it starts. Append its body, then call encode_end(). */
size_t encode_begin(struct buffer *out, uint32_t type, uint16_t misc);
/* Pads to 8, unless it is a feature, and sets the size, which must fit the header. */
void encode_end(struct buffer *out, size_t start);
/* Appends a string with its NUL, padded to 8. */
void encode_string(struct buffer *out, const char *text);
/* Appends a trailer of `event` with the identifying fields of `values`, or zeros for NULL. */
void encode_trailer(struct buffer *out, const struct event *event, const struct sample *values);

/* Gives a time to the kernel records from `start` on, all of which have trailers of `first`. */
void encode_set_time(struct buffer *out, size_t start, const struct event *first, uint64_t time);

/*
 * More ids than one record holds go into further ATTR records, which our reader folds back into
 * one event and stock perf takes for further events. Returns the number of ids in each record.
 */
size_t encode_attr(struct buffer *out, struct span attr, const uint64_t *ids, size_t id_count);
void encode_event_update(struct buffer *out, enum event_update kind, uint64_t id,
			 struct span value);
/* EVENT_UPDATE records with the names, for when EVENT_DESC is too large for stock perf to see. */
void encode_event_names(struct buffer *out, struct event *const *events, size_t count);
/* `contents` is at most NOTE_MAX_SIZE bytes, and reads back padded with zeros to 8. */
void encode_note(struct buffer *out, uint64_t kind, struct span contents);
#define NOTE_MAX_SIZE (RECORD_MAX_SIZE - 24)

void encode_mmap(struct buffer *out, const struct event *first, const struct mmap_record *mmap);
void encode_mmap2(struct buffer *out, const struct event *first, const struct mmap_record *mmap);
void encode_comm(struct buffer *out, const struct event *first, const struct comm_record *comm);
void encode_task(struct buffer *out, const struct event *first, uint32_t type,
		 const struct task_record *task);
void encode_ksymbol(struct buffer *out, const struct event *first,
		    const struct ksymbol_record *ksymbol);
void encode_build_id(struct buffer *out, const struct build_id_record *entry);
/* A NOTE_FILE_ID, from the path, device, inode, generation and build id of `file`. */
void encode_file_id(struct buffer *out, const struct mmap_record *file);
void encode_lost(struct buffer *out, const struct event *event, uint64_t count, int cpu,
		 uint64_t time);
void encode_cpu_map(struct buffer *out, const int32_t *cpus, size_t count);
/* `count` is at most THREAD_MAP_MAX_COUNT. */
void encode_thread_map(struct buffer *out, const struct thread_map_entry *threads, size_t count);
#define THREAD_MAP_MAX_COUNT ((RECORD_MAX_SIZE - 16) / (8 + THREAD_NAME_SIZE))
void encode_stat(struct buffer *out, const struct stat_record *stat);
/* A record with no body, such as FINISHED_ROUND. */
void encode_empty(struct buffer *out, uint32_t type);

/*
 * Two FINISHED_ROUNDs. One lets a reader release only what came before the previous one, so it
 * takes two to release everything. A writer of sorted records adds a pair every ROUND_PAIR_INTERVAL
 * bytes, which bounds what the next stage holds.
 */
void encode_round_pair(struct buffer *out);
#define ROUND_PAIR_INTERVAL MIB

/*
 * These two records can be larger than a record header can state. So each function empties
 * `storage`, encodes one record there and returns a view of it, for writer_put().
 */
struct record encode_feature(struct buffer *storage, enum feature id, struct span contents);
struct record encode_tracing_data(struct buffer *storage, struct span blob);
