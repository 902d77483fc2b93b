/*
 * The small text files and the directories of /proc, /sys and tracefs. Nothing is reported: a
 * failure leaves its cause in errno. `directory` is as for openat().
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/strlist.h"

/* Replaces `text` by a file's contents without the last newline, and returns them; or NULL. */
const char *fs_read(struct buffer *text, const char *path_format, ...) PRINTF_LIKE(2, 3);
/* The contents without any trailing white space, for free(); or NULL. */
char *fs_text(int directory, const char *path_format, ...) PRINTF_LIKE(2, 3);
/* The entries that match a glob, sorted. Empty if the directory cannot be read. */
strlist fs_list(int directory, const char *path, const char *glob);
bool is_glob(const char *text);
/* Makes the directories that lead to the last slash. A failure shows when the path is used. */
void fs_make_parents(const char *path, mode_t mode);
