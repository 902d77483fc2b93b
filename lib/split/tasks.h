/*
 * Tells a piece of the threads and processes that began before it.
 *
 * Each is described just ahead of the first record in the piece that concerns it, so a piece of a
 * busy machine's recording is not weighed down by the mappings of all that is idle. The records
 * made have no time and so overtake those before them, none of which concerns the same task.
 * A zeroed structure knows of none.
 */
#pragma once

#include "session/session.h"

struct tasks {
	struct map threads, processes; /* the ids that the piece knows */
	struct map namespaces;         /* by tid: a copy of the latest NAMESPACES record */
};

/* Takes every record but samples, in a piece or not. */
void tasks_learn(struct tasks *tasks, const struct record *record);
/* Appends the records that the piece lacks for this step. */
void tasks_introduce(struct tasks *tasks, const struct session *session, const struct step *step,
		     struct buffer *out);
void tasks_new_piece(struct tasks *tasks);
/* Leaves it empty and usable. */
void tasks_free(struct tasks *tasks);
