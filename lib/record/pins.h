/*
 * Keeps a flight recorder's binaries, which may be upgraded long before a snapshot is read.
 *
 * A file is pinned when it is first seen mapped: the recorder maps it too, so its contents outlive
 * its path. If a snapshot needs a file that is no longer at its path, the file is saved in perf's
 * build-id cache, where readers look. A file without a build id is not pinned. Each function takes
 * records, and looks only at the MMAP2 ones. A zeroed set is empty.
 */
#pragma once

#include "base/map.h"
#include "stream/record.h"

struct pins {
	struct map files; /* of struct elf_file, by a hash of the path and the build id */
};

void pins_add(struct pins *pins, struct span records);
/* Saves the files that these records map, unless readers will find them at their paths. */
void pins_save_replaced(struct pins *pins, struct span records);
/* Lets go of the other files, so that deleted ones give back their space. */
void pins_keep_only(struct pins *pins, struct span records);
