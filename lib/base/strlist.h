/* A vector that owns its strings, each from malloc(). A zeroed list is empty. */
#pragma once

#include "base/vector.h"

typedef VECTOR(char *) strlist;

/* Numbers in names sort by value, so cpu2 comes before cpu10. */
void strlist_sort(strlist *names);
void strlist_free(strlist *names);
