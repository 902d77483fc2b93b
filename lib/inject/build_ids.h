/*
 * Gives the binaries of a stream their BUILD_ID records, each path and id once.
 *
 * Such a record names only a path, which two containers or a rebuild can give to two files. So an
 * id that was found by inode is also tied to that inode, in a note that perf skips.
 */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "machine/machine.h"

struct announcer {
	struct intern announced; /* id and path */
	struct buffer key;
};

/* False if it was known already. Call it for the input's own BUILD_ID records. */
bool announcer_learn(struct announcer *announcer, const struct build_id *id, const char *path);
/* Appends the records that give `binary` its id, if the stream lacks them. */
void announcer_build(struct announcer *announcer, const struct binary *binary,
		     const struct build_id *id, struct buffer *out);
/*
 * Stock perf names the vDSO's frames only if it has acted on a mapping of it before it sees the
 * id. In a stream that is in time order, these two round marks make it do so.
 */
void build_marks_before_vdso_id(struct buffer *out);
/* Leaves it empty and usable. */
void announcer_free(struct announcer *announcer);
