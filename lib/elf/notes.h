/* ELF notes: GNU build ids and SystemTap's SDT notes. A build id has size 0 if there is none. */
#pragma once

#include <gelf.h>

#include "base/vector.h"
#include "stream/sideband.h"

/* One site of a statically defined tracepoint. Addresses are link-time ones. */
struct sdt_note {
	const char *provider, *name, *arguments;
	uint64_t address, semaphore;
};

typedef VECTOR(struct sdt_note) sdt_note_list;

/* The strings last as long as `elf`. */
sdt_note_list elf_sdt_notes(Elf *elf);

/* From PT_NOTE segments, where the kernel looks. */
struct build_id elf_segment_build_id(Elf *elf);
/* From sections if the file has any, because a debug file's segments have stale offsets. */
struct build_id elf_build_id(Elf *elf);
/* From /sys: the id of a loaded module, or of the running kernel if `module` is NULL. */
struct build_id running_kernel_build_id(const char *module);
/* The same for the machine whose files are mounted at `root`. */
struct build_id kernel_build_id_under(const char *root, const char *module);
