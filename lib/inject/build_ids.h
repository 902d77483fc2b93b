/*
 * Writes BUILD_ID records for the binaries of a stream, once for each pair of path and id.
 *
 * Such a record names only a path, but two containers or a rebuild can put two files at one path.
 * So an id that was found by inode is also tied to that inode, in a note that perf skips.
 *
 * Stock perf names the vDSO's frames only if it has processed a mapping of it before it sees the
 * id. So two FINISHED_ROUNDs, which make it process all earlier records, precede that id.
 */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "machine/machine.h"

struct build_id_writer {
	struct intern written; /* id and path */
	struct buffer key;
};

/* False if it was known already. Call it for the input's own BUILD_ID records. */
bool build_id_writer_learn(struct build_id_writer *build_ids, const struct build_id *id,
			   const char *path);
/* Appends the records that give `binary` its id, if the stream lacks them. */
void build_id_writer_add(struct build_id_writer *build_ids, const struct binary *binary,
			 const struct build_id *id, struct buffer *out);
/* Leaves it empty and usable. */
void build_id_writer_free(struct build_id_writer *build_ids);
