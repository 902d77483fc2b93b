/*
 * The files of psplit's pieces: their names, and their temporary files, called drafts.
 *
 * The pattern a/%H.pipe gives a/09.pipe, or a/09_0001.pipe and so on if that is taken. Its draft
 * is a/.09.pipe.XXXXXX.part, locked while it is being written. A draft gets its name only once it
 * is whole and on the disk, by a rename that replaces nothing.
 */
#pragma once

#include "base/output.h"

struct piece_file {
	struct output output; /* the same for all pieces; its descriptor is the draft's */
	const char *pattern;
	char *name;        /* what the pattern gave for the current piece, or for the last */
	char *draft;       /* NULL between pieces */
	uint64_t sequence; /* the next number for `name`; 0 stands for none */
};

/* These report their own failures. */
bool piece_file_open(struct piece_file *file);
/* Returns the name that the piece got, for the caller to free, or NULL. */
char *piece_file_publish(struct piece_file *file);
void piece_file_discard(struct piece_file *file);
void piece_file_free(struct piece_file *file);
