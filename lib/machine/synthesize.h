/*
 * Turns a machine back into COMM and MMAP2 records, for output that starts in mid-recording.
 *
 * Records are appended to `out`. They have no time, and take their trailer's layout from `first`,
 * the stream's first event; see stream/encode.h.
 */
#pragma once

#include "base/buffer.h"
#include "machine/machine.h"

/* A COMM record, unless `thread` is NULL or has no name. */
void synthesize_comm(const struct thread *thread, const struct event *first, struct buffer *out);
/*
 * An MMAP2 record for each mapping in one of the process's two spaces. If it may run generated
 * code, further records describe its image and those that it was forked from, as perfpipe-stream(5)
 * specifies, since a reader that saw no FORK could not tell whose map files name that code.
 */
void synthesize_mmaps(const struct process *process, const struct address_space *space,
		      const struct event *first, struct buffer *out);
/* An exec, which makes a reader drop the pid's earlier mappings, and then the present ones. */
void synthesize_exec(const struct machine *machine, const struct process *process,
		     const struct event *first, struct buffer *out);
/* The processes whose pids are keys of `pids`, with all their threads. */
void synthesize_processes(const struct machine *machine, const struct map *pids,
			  const struct event *first, struct buffer *out);
