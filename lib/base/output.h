/*
 * Where a command's result goes: standard output or the file named by -o.
 *
 * Append to `buffer`, then call output_flush_if_full(). The first failed write is reported and sets
 * `failed`. Later writes do nothing, so loops need only test that flag.
 *
 * A failed run never destroys an older file. A new file is written in place, so the output of a
 * killed run can still be read. If the name exists, the output goes to a temporary file beside it,
 * and publishing renames that over the older one.
 */
#pragma once

#include "base/buffer.h"
#include "base/diag.h"

enum output_kind {
	OUTPUT_TEXT,
	OUTPUT_BINARY, /* refused on a terminal */
	OUTPUT_STREAM, /* likewise, and a file gets mode 0600 */
};

struct output {
	struct buffer buffer;
	int fd;
	const char *name; /* for messages */
	uint64_t written;
	bool failed;
	bool reader_may_leave; /* set by a caller that handles EPIPE, which is then not reported */
	bool created;          /* this run made the file */
	char *replaces;        /* the older file that publishing will replace */
	char *temp_path;       /* the temporary file's name, once it has one */
};

/* NULL or "-" is standard output. `path` must outlive the output. Reports its own failure. */
bool output_open(struct output *output, const char *path, enum output_kind kind);
void output_flush(struct output *output);
/* Writes past the buffer, after flushing it. */
void output_write(struct output *output, struct span bytes);
/* Reports errno as this output's failure, for callers that use `fd` themselves. */
void output_fail(struct output *output);
/* Gives the output its name now. An older file is kept as NAME.old. */
void output_publish_early(struct output *output);
/*
 * Flushes and closes. The command's `outcome` decides what happens to an older file of that name:
 * STATUS_FAILED leaves it in place, STATUS_DAMAGED keeps it as NAME.old, and any other replaces it.
 */
void output_close(struct output *output, enum status outcome);

static inline void output_flush_if_full(struct output *output)
{
	if (unlikely(output->buffer.size >= 128 * KIB))
		output_flush(output);
}
