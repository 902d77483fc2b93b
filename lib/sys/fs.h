/* The small text files and the directories of sysfs, tracefs and /proc. Nothing is reported. */
#pragma once

#include "base/vector.h"

typedef VECTOR(char *) strlist;

/* The contents without trailing white space, for free(); or NULL and errno. */
char *fs_text(int directory, const char *path);
bool fs_number(int directory, const char *path, int64_t *number);
/* The entries that match a glob, sorted. Empty if the directory cannot be read. */
strlist fs_list(int directory, const char *path, const char *glob);
void strlist_sort(strlist *names);
void strlist_free(strlist *names);
bool is_glob(const char *text);
