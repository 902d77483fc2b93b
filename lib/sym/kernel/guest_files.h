/*
 * The files that the user gave for the kernel of a guest, a virtual machine.
 *
 * A guest goes by the pid of the host's process that runs it. If --guestmount has a folder of that
 * name, all of its files are in there. The other options serve every guest that has no folder.
 */
#pragma once

#include "stream/encode.h"
#include "sym/kernel/kallsyms.h"

/* Each is a path, or NULL. */
struct guest_files {
	char *root, *kallsyms, *modules, *vmlinux;
};

struct guest_files guest_files_of(const struct guest_options *options, int32_t pid);
void guest_files_free(struct guest_files *files);

/* A guest to make MMAP and BUILD_ID records for. */
struct guest_description {
	int32_t pid;
	const struct guest_files *files;
	const struct kallsyms *symbols; /* from files->kallsyms; empty without that */
	const struct event *first;
	struct buffer *out;
};

void guest_describe_kernel(const struct guest_description *guest);
/* False, with the cause in errno, if the file of --guestmodules cannot be read. */
bool guest_describe_modules(const struct guest_description *guest);
