/*
 * Makes records.
 *
 * Each function appends one or more whole records to a buffer, for writer_put_built(). A kernel
 * type takes the stream's first event and gets its all-zero trailer, which means "no time": a
 * reader acts on such a record as soon as it arrives.
 */
#pragma once

#include "base/buffer.h"
#include "stream/sample.h"
#include "stream/sideband.h"

/* Opens a record and returns where it starts. Append its body, then call build_end(). */
size_t build_begin(struct buffer *out, uint32_t type, uint16_t misc);
/* Pads to 8, unless it is a feature, and sets the size, which must fit the header. */
void build_end(struct buffer *out, size_t start);
/* Appends a string with its NUL, padded to 8. */
void build_string(struct buffer *out, const char *text);
/* Appends a trailer of `event` with the identifying fields of `values`, or zeros for NULL. */
void build_trailer(struct buffer *out, const struct event *event, const struct sample *values);

/*
 * More ids than one record holds go into further ATTR records, which our reader folds back into
 * one event and stock perf takes for further events. Returns the number of ids in each record.
 */
size_t build_attr(struct buffer *out, struct span attr, const uint64_t *ids, size_t id_count);
void build_event_update(struct buffer *out, enum event_update kind, uint64_t id, struct span value);
/* Names events for stock perf when their EVENT_DESC is too large for it to see. */
void build_event_names(struct buffer *out, struct event *const *events, size_t count);
/* `contents` is at most NOTE_MAX_SIZE bytes, and reads back padded with zeros to 8. */
void build_note(struct buffer *out, uint64_t kind, struct span contents);
#define NOTE_MAX_SIZE (RECORD_MAX_SIZE - 24)

void build_mmap(struct buffer *out, const struct event *first, const struct mmap_record *mmap);
void build_mmap2(struct buffer *out, const struct event *first, const struct mmap_record *mmap);
void build_comm(struct buffer *out, const struct event *first, const struct comm_record *comm);
void build_task(struct buffer *out, const struct event *first, uint32_t type,
		const struct task_record *task);
void build_ksymbol(struct buffer *out, const struct event *first,
		   const struct ksymbol_record *ksymbol);
void build_build_id(struct buffer *out, const struct build_id_record *entry);
/* A NOTE_FILE_ID, from the path, device, inode, generation and build id of `file`. */
void build_file_id(struct buffer *out, const struct mmap_record *file);
/* A record with no body, such as FINISHED_ROUND. */
void build_finished_round(struct buffer *out, uint32_t type);

/*
 * A feature and the tracing data may be larger than a record header can state. So these two empty
 * `storage`, build one record there and return its view, for writer_put(). The tracing record
 * holds a padded copy of `blob`.
 */
struct record build_feature(struct buffer *storage, enum feature id, struct span contents);
struct record build_tracing_data(struct buffer *storage, struct span blob);
