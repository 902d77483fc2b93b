/* Build ids for the recorder's MMAP2 records, where the kernel gives none. */
#pragma once

#include "stream/sideband.h"

/*
 * The id of the vDSO, or of the file with the mapping's device and inode, even if that was deleted
 * or replaced, or is in another mount namespace. Size 0 if it has none or cannot be reached.
 */
struct build_id build_id_of_mapping(const struct mmap_record *mapping);
