/*
 * Synthesizes COMM and MMAP2 records in a piece for the tasks that began before it.
 *
 * A task is described just before its first record in the piece, so idle tasks take no space. The
 * synthesized records have no time, so readers apply them at once. That is safe, because no earlier
 * record of the piece is about the same task. But a description that already shows the effect of a
 * COMM or MMAP gets that record's time, for the sake of streams that it is merged with.
 * A zeroed structure is empty.
 */
#pragma once

#include "session/session.h"

struct piece_tasks {
	struct map threads, processes; /* the ids that the piece knows */
	struct map namespaces;         /* by tid: a copy of the latest NAMESPACES record */
	struct map restarted;          /* the pids whose last fork or exec is in no piece */
	uint64_t last_time;            /* of the last record if that was about a task, or else 0 */
};

/* Takes every record but samples, in a piece or not. */
void piece_tasks_learn(struct piece_tasks *tasks, const struct record *record);
/*
 * Takes every record. True if it may go on describing tasks at the last one's time. A piece
 * must not end there, or after a merge the half description could replace a whole one.
 */
bool piece_tasks_continues(struct piece_tasks *tasks, const struct record *record,
			   bool is_activity);
/* Takes the records that fall between two pieces. */
void piece_tasks_skip(struct piece_tasks *tasks, const struct record *record);
/* Appends the records that the piece lacks for this step. */
void piece_tasks_synthesize(struct piece_tasks *tasks, const struct session *session,
			    const struct step *step, struct buffer *out);
void piece_tasks_restart(struct piece_tasks *tasks);
/* Leaves it empty and usable. */
void piece_tasks_free(struct piece_tasks *tasks);
