/*
 * The files that have been opened for their names: ELF objects and kallsyms tables.
 *
 * An object serves every path, process, machine and stream that maps its build. The store knows
 * nothing of any stream, so several resolvers may share it, though not yet on several threads: it
 * has no lock. All that it hands out lasts as long as it does. A zeroed store is empty.
 */
#pragma once

#include "sym/kernel/kallsyms.h"
#include "sym/object.h"

struct kallsyms_file {
	struct kallsyms table;
	int error; /* an errno, or 0 */
};

struct object_store {
	VECTOR(struct object *) objects;
	struct map objects_by_key;
	struct map kallsyms_files; /* by the pointer to their path in `paths` */
	struct intern paths;
	struct debuginfod *servers;
};

void object_store_free(struct object_store *store);
/* Warns of damaged files. */
void object_store_report(const struct object_store *store);

/* Where the options say to look for files. */
struct search_paths object_store_paths(struct object_store *store,
				       const struct resolver_options *options);
/*
 * The object for `file`, which was mapped as `path`: an earlier one if that is as good, or else a
 * new one. Takes over `file`. `process` may be NULL.
 */
struct object *object_store_add(struct object_store *store, struct locator *locator,
				struct elf_file *file, const char *path,
				const struct process *process);
/* Reads the file once. Only one that the user gave may be a pipe. */
const struct kallsyms_file *object_store_kallsyms(struct object_store *store, const char *path,
						  bool user_gave_it, bool needs_modules);
