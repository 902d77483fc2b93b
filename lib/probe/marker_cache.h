/*
 * The SDT markers in perf's build-id cache. An entry's file `probes` has, for each marker, a line
 * "%sdt_PROVIDER:NAME=NAME" and then each site as a line of uprobe_events.
 *
 * We write that file for perf. For ourselves it only shows which binaries have markers, and we read
 * those from the binary.
 */
#pragma once

#include "base/strlist.h"
#include "elf/cache_entry.h"

/*
 * Adds `probes` to an entry whose binary is stored and has markers. One that exists is kept, as
 * perf probe may have added to it. False with the cause in errno.
 */
bool marker_cache_store(const struct cache_entry *entry);
/* The original paths of the binaries with markers in ~/.debug, if those still hold that build. */
strlist marker_cache_files(void);
