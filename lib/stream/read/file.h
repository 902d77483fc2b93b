/*
 * Reads a seekable perf.data file as the records that a pipe would have sent.
 *
 * Its attrs and features become records, still in the file's byte order. A file that is truncated,
 * or whose recorder was killed, yields what it has.
 */
#pragma once

#include "stream/read/source.h"
#include "stream/spool.h"

struct file_layout {
	uint64_t data_start, data_end; /* the latter is UINT64_MAX if the recorder was killed */
	uint64_t end;                  /* of all its sections, where another recording may follow */
	bool has_ring_files;           /* it is the `data` file of a --threads directory */
};

/* The source is at the file's header. False if it is unusable, which is reported. */
bool file_read_preamble(struct source *source, bool swap, struct file_layout *layout,
			struct spool *preamble);
