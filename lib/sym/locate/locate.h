/*
 * Finds the files for a binary, and checks that they are the recorded ones.
 *
 * With a recorded build id, only a file with that id is accepted. Several builds may share one (see
 * elf/same_code.h), so the file at the recorded path comes before any that is found by the id
 * alone. Without an id, the inode, host and times show that a file is the mapped one, or is not, or
 * leave it open. perfpipe-names(7) lists the places that are searched.
 */
#pragma once

#include <elfutils/libdwelf.h>

#include "base/intern.h"
#include "elf/debug_file.h"
#include "elf/process.h"
#include "sym/locate/containers.h"
#include "sym/locate/debuginfod.h"
#include "sym/locate/recorded_host.h"
#include "sym/types.h"

/* Where files are looked for. The object store owns what these point to. */
struct search_paths {
	const char *root;           /* of the recorded machine's files: "" without --symfs */
	const char *cache;          /* perf's build-id cache, or NULL */
	struct debuginfod *servers; /* or NULL */
};

struct locator {
	struct resolver_options options;
	struct recorded_host host;
	struct search_paths paths;
	const struct binary_table *binaries; /* of the recording; or NULL */
	struct containers containers;
	struct intern text;
};

struct located {
	struct elf_file *file; /* the caller's to close; it may be a debug file. Or NULL */
	bool proven;           /* shown to be the mapped one, or pointed to by the user */
	const char *reason;    /* why there is no file */
};

void locator_init(struct locator *locator, const struct resolver_options *options,
		  struct search_paths paths);
void locator_free(struct locator *locator);
/* A text that lasts as long as the locator. */
const char *locator_text(struct locator *locator, const char *format, ...) PRINTF_LIKE(2, 3);
/* Whether the recorded processes may be running here, to be looked at in /proc. */
bool locator_sees_processes(const struct locator *locator);

/* True if the file is reachable only while the process lives: deleted, or in a container. */
bool locate_is_transient(struct locator *locator, const struct binary *binary,
			 const struct process *process);
/* `process` may be NULL. */
struct located locate_binary(struct locator *locator, const struct binary *binary,
			     const struct process *process);
/* Searches only through /proc, and accepts only a proven file. */
struct located locate_in_process(struct locator *locator, const struct binary *binary,
				 const struct process *process);
/* A local file with more symbols or DWARF for `main`, which was mapped as `path`; or NULL. */
struct elf_file *locate_debug_file(struct locator *locator, const struct elf_file *main,
				   const char *path, const struct process *process);
/* The file of shared DWARF that `debug` refers to as `name`, or NULL. */
struct elf_file *locate_supplementary_dwarf(const struct search_paths *paths,
					    const struct elf_file *debug, const char *name,
					    const struct build_id *id);
/* A kernel image with symbols and that id, or NULL. */
struct elf_file *locate_vmlinux(struct locator *locator, const struct build_id *id);
/* The file of the module with that name and id under /lib/modules, or NULL. */
struct elf_file *locate_module(struct locator *locator, const char *name,
			       const struct build_id *id);
