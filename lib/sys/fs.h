/* The small text files and the directories of sysfs, tracefs and /proc. Nothing is reported. */
#pragma once

#include "base/vector.h"

typedef VECTOR(char *) name_list;

/* The contents without trailing white space, for free(); or NULL and errno. */
char *file_text(int directory, const char *path);
bool file_number(int directory, const char *path, int64_t *number);
/* The entries that match a glob, sorted. Empty if the directory cannot be read. */
name_list directory_names(int directory, const char *path, const char *glob);
void name_list_sort(name_list *names);
void name_list_free(name_list *names);
bool is_glob(const char *text);
