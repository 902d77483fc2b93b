/*
 * Lists the recordings under a folder, at any depth, in the order in which they began.
 *
 * Hidden names (psplit's drafts among them), files that are no recordings and second links to one
 * file are left out. A directory in perf's directory mode counts as one recording. A file that
 * cannot be opened stays in the list, so that reading it reports why.
 */
#pragma once

#include "base/date.h"
#include "base/strlist.h"

/*
 * For a file that does not end with its time span. Returns whether a stream starts it, and warns
 * if damage hides that. Sets `first` to the time of day of its first sample if that is known.
 */
typedef bool folder_probe(const char *path, uint64_t *first);

/* Whether the path is a directory other than one recording in perf's directory mode. */
bool is_folder(const char *path);
/*
 * Appends the paths, except for those known to lie outside `range`. If all do, one is kept, so that
 * a filter still writes a stream. False after a reported failure, as for a folder with none.
 */
bool folder_list(const char *folder, const struct time_range *range, folder_probe *probe,
		 strlist *paths);
