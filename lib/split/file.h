/*
 * The files of psplit's pieces: their names, and their temporary files, called drafts.
 *
 * The pattern a/%H.pipe gives a/09.pipe, or a/09_0001.pipe and so on if that is taken. Its draft
 * is a/.09.pipe.XXXXXX.part, locked while it is being written. A draft gets its name only once it
 * is whole and on the disk, by a rename that replaces nothing. Under --retry, the empty file
 * a/.09.pipe.unsent marks the piece until the --exec command has succeeded on it.
 */
#pragma once

#include <sys/stat.h>

#include "base/output.h"

struct piece_file {
	struct output output; /* the same for all pieces; its descriptor is the draft's */
	const char *pattern;
	bool marks_unsent;
	char *rewrite;        /* the file that is being written to replace the draft, or NULL */
	char *name;           /* what the pattern gave for the current piece, or for the last */
	char *draft;          /* NULL between pieces */
	uint64_t recorded_at; /* the time of day that names the piece; 0 for the present */
	uint64_t sequence;    /* the next number for `name`; 0 stands for none */
};

/* These report their own failures. */
bool piece_file_open(struct piece_file *file);
/* Likewise, on a fresh structure, to write new contents for an earlier run's draft. */
bool piece_file_rewrite(struct piece_file *file, const char *draft);
/* Names the open piece, or else the next, by this time of day. */
void piece_file_date(struct piece_file *file, uint64_t time_of_day);
/* Returns the name that the piece got, for the caller to free, or NULL. */
char *piece_file_publish(struct piece_file *file);
void piece_file_discard(struct piece_file *file);
void piece_file_free(struct piece_file *file);

/* Opens a regular file of this user's whose seal says that psplit wrote it last, or returns -1. */
int piece_open_own(const char *path, struct stat *status);
bool piece_is_unsent(const char *path);
void piece_remove_mark(const char *path);
