/*
 * Finds where a recording starts, and explains an input that holds none.
 *
 * Text around a recording, such as a login banner or perf's closing messages, is skipped with a
 * warning. Any other skipped bytes are reported as damage.
 */
#pragma once

#include "stream/read/unwrap.h"

#define OLD_FILE_HEADER_SIZE 72 /* without the bitmap of features */
#define START_SIZE 16           /* the magic and the header size */

enum start_form {
	START_NONE,
	START_PIPE,
	START_FILE,
	START_WRAPPER
};

struct start {
	enum start_form form;
	bool swap, dense;
	enum wrapper wrapper;
};

/* What starts at `bytes`, wrappers aside. */
struct start start_at(struct span bytes);
/* Whether a file's first START_SIZE bytes are a header that is cut short or has one wrong byte. */
bool start_looks_damaged(struct span bytes);
/* Whether a recording or a wrapper starts at the source's offset. */
bool start_is_next(struct source *source);
/* Leaves the source at the next start, if it has one. `is_first` if nothing came before. */
struct start start_find(struct source *source, bool is_first);
/* Consumes everything before the next start, silently. */
void start_skip_to_next(struct source *source);

bool is_text(struct span bytes);
