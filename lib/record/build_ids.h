/*
 * Build ids of what is loaded now. Each function yields size 0 where there is none to be had.
 */
#pragma once

#include "stream/sideband.h"

/* A file of bare ELF notes, as /sys has for the kernel and its modules. */
struct build_id build_id_from_notes_file(const char *path);
/*
 * The id of the vDSO, or of the file behind a mapping that gives its device and inode. It is taken
 * only from that very file, also if it was deleted or replaced, or lies in another mount namespace.
 */
struct build_id build_id_of_mapping(const struct mmap_record *mapping);
