/*
 * Writes a session's records as a series of self-contained pieces. The caller decides when to cut.
 *
 * The first piece is the start of the stream, unchanged. A later piece is opened by its first
 * sample or other activity, and starts with the preamble. Task and mapping records that come
 * between two pieces are not written; a piece gets synthesized ones for the tasks that appear in
 * it. If the input has embedded names, each piece gets just those that it needs.
 */
#pragma once

#include "inject/embedder.h"
#include "session/counter_totals.h"
#include "split/dates.h"
#include "split/exec.h"
#include "split/file.h"
#include "split/options.h"
#include "split/preamble.h"
#include "split/tasks.h"
#include "split/trace.h"

struct piece_writer {
	struct session *session;
	const struct split_options *options;
	struct piece_file file;
	struct writer *writer;
	struct embedder embedder;
	struct exec_queue commands;
	uint64_t kept_count, changes;    /* pieces when retention last ran, and events since then */
	uint64_t retained_at, next_scan; /* by the monotonic clock */
	char *newest;                    /* the last piece that was published */
	uint64_t room; /* the size that the open piece may reach before retention runs again */

	struct piece_preamble preamble;
	struct piece_tasks tasks;
	struct piece_trace trace;
	struct piece_dates dates;
	struct counter_totals totals;
	struct buffer scratch;
	bool is_first;     /* of its stream */
	bool has_activity; /* the open piece has more than the state of the machine */
	bool embeds, stream_has_piece;
	struct build_id vdso_id; /* not in the preamble: see inject/build_ids.h */
	bool vdso_id_pending;
	uint64_t space_without_vdso;      /* the version of the last one searched */
	bool measured;                    /* whether `excess` is known for the open piece */
	uint64_t excess;                  /* by how much it may pass the limit on its size */
	uint64_t flushed_size, put_since; /* bytes of the open piece: exact, and before packing */
};

/* A writer that compresses as the options ask. */
struct writer *piece_stream_writer(struct output *output, const struct split_options *options);

void piece_writer_init(struct piece_writer *pieces, struct session *session,
		       const struct split_options *options);
/* Waits for the last command. */
void piece_writer_finish(struct piece_writer *pieces);

void piece_writer_begin_stream(struct piece_writer *pieces);
void piece_writer_end_stream(struct piece_writer *pieces);
void piece_writer_put(struct piece_writer *pieces, const struct step *step);
/* Publishes the open piece, or drops it if it has no activity. */
void piece_writer_cut(struct piece_writer *pieces);
/* Publishes a piece even without activity, and returns its path; or NULL on failure. */
const char *piece_writer_cut_always(struct piece_writer *pieces);
/* Gets everything so far into the draft. */
void piece_writer_flush(struct piece_writer *pieces);
/* Whether the open piece, which has activity, might pass `limit` with `more` bytes. */
bool piece_writer_is_full(struct piece_writer *pieces, uint64_t more, uint64_t limit);
/* Looks after the --exec commands and retention. `now` is by the monotonic clock. */
void piece_writer_poll(struct piece_writer *pieces, uint64_t now);

/* False for records that only describe the recording, its tasks or its mappings. */
bool record_is_activity(const struct record *record);
