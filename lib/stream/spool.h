/*
 * A queue of records that moves to an unlinked temporary file when it grows large.
 *
 * Push everything, then pop everything; it can then be filled again. A popped record has no
 * `event`. A zeroed spool is empty. If the file fails, that is reported, `failed` is set and
 * records are lost.
 */
#pragma once

#include "base/buffer.h"
#include "stream/record.h"

struct spool {
	uint64_t count;
	bool failed;
	struct buffer recent; /* what comes after the file's contents */
	size_t recent_taken;
	bool has_file;
	int fd;
	uint64_t file_size, file_taken;
	struct buffer popped;
};

void spool_push(struct spool *spool, const struct record *record);
/* The record is valid until the next call. */
bool spool_pop(struct spool *spool, struct record *record);
/* Leaves it zeroed. */
void spool_free(struct spool *spool);
