/*
 * The strftime pattern that names psplit's pieces, in both directions: from a time to a name, and
 * from the pattern to the files that it may have named.
 */
#pragma once

#include <time.h>

#include "base/common.h"

#define DRAFT_SUFFIX ".part"

/* NULL, or what is wrong with the pattern. */
const char *pattern_problem(const char *pattern);

/* The caller frees these three. The last two take what the first gave. */
char *pattern_expand(const char *pattern, time_t when);
char *pattern_numbered(const char *pattern, const char *name, uint64_t number);
/* A template for mkstemps(). */
char *pattern_draft(const char *name);
/* Likewise to be freed: the name that a draft was made for, and a piece's mark as unsent. */
char *pattern_name_of_draft(const char *draft);
char *pattern_unsent_mark(const char *piece);

/* The highest number that a file of this name has now, or 0. */
uint64_t pattern_highest_number(const char *pattern, const char *name);

typedef void pattern_visitor(void *context, const char *path, bool is_draft);
/* Visits each path that the pattern could have given at some time, to a piece or to a draft. */
void pattern_each_file(const char *pattern, pattern_visitor *visit, void *context);
