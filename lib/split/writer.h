/*
 * Writes the steps of a session as a row of self-contained pieces. When to cut is the caller's
 * business.
 *
 * A stream's first piece is its beginning as it came. A later one starts only when there is
 * something to show in it, with the preamble; until then, records that merely change the state of
 * the machine go into the model, from which the piece is told of them. If the input has embedded
 * names, each piece gets just those that it needs.
 */
#pragma once

#include "inject/embedder.h"
#include "session/counter_totals.h"
#include "split/exec.h"
#include "split/file.h"
#include "split/preamble.h"
#include "split/retention.h"
#include "split/tasks.h"

struct pieces {
	struct session *session;
	struct piece_file file;
	struct writer *writer;
	struct embedder embedder;
	struct retention retention;
	struct runner runner;
	char *newest; /* the last piece that was published */

	struct preamble preamble;
	struct tasks tasks;
	struct counter_totals totals;
	struct buffer scratch;
	bool is_first;   /* of its stream */
	bool has_events; /* the open piece has more than the state of the machine */
	bool embeds, stream_has_piece;
	struct build_id vdso_id; /* not in the preamble: see build_marks_before_vdso_id() */
	bool vdso_id_owed;
	uint64_t space_without_vdso;      /* the version of the last one searched */
	bool measured;                    /* whether the next is known for the open piece */
	uint64_t excess;                  /* by how much it may pass the limit on its size */
	uint64_t flushed_size, put_since; /* bytes of the open piece: exact, and before packing */
};

/* Takes over `packer`, which may be NULL, as may `command`. */
void pieces_init(struct pieces *pieces, struct session *session, const char *pattern,
		 struct packer *packer, const char *command);
/* Waits for the last command. */
void pieces_finish(struct pieces *pieces);

void pieces_begin_stream(struct pieces *pieces);
void pieces_end_stream(struct pieces *pieces);
void pieces_put(struct pieces *pieces, const struct step *step);
/* Publishes the open piece, or drops it if it has no events. */
void pieces_cut(struct pieces *pieces);
/* Gets everything so far into the draft. */
void pieces_flush(struct pieces *pieces);
/* Whether the open piece, which has events, might pass `limit` with `more` bytes. */
bool pieces_is_full(struct pieces *pieces, uint64_t more, uint64_t limit);
/* To be called when a child has ended. */
void pieces_poll_command(struct pieces *pieces);

/* Whether a record tells of something that happened, and not only of the state of the machine. */
bool record_is_event(const struct record *record);
