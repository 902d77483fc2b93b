/*
 * Chooses the source of symbols for a recorded kernel and its modules.
 *
 * A source must be given by the user, or be shown to match by its build id or else by the release
 * and code size. The recorded address of one symbol, the anchor (perf's ref_reloc_sym), gives the
 * KASLR offset. Modules load at arbitrary addresses, so kallsyms is used for a module only if it
 * has the module at the recorded address.
 */
#pragma once

#include "sym/object_store.h"

struct kernel_source {
	struct object *image;           /* vmlinux or a module's file, or NULL */
	const struct kallsyms *symbols; /* else this, or NULL */
	uint64_t slide;                 /* recorded address minus the source's address */
	const char *module;             /* its name in `symbols`; NULL for the kernel itself */
	const char *reason;             /* why there is neither */
};

static inline bool has_kernel_source(const struct kernel_source *source)
{
	return source->image || source->symbols;
}

#define NO_GUEST_FILES "give the guest's files with --guestmount, --guestkallsyms or --guestvmlinux"

struct kernels {
	struct locator *locator;
	struct object_store *store;
	bool of_guest;      /* so the running kernel is never a source */
	bool needs_modules; /* else kallsyms_cache.h will do */
};

/* Each `kernel` is the mapping of the kernel's own code. For a module it may be NULL. */
struct kernel_source kernel_source(struct kernels *kernels, const struct mapping *kernel);
struct kernel_source module_source(struct kernels *kernels, const struct mapping *kernel,
				   const struct mapping *module);
void kernel_source_find(const struct kernel_source *source, uint64_t ip, bool is_return,
			unsigned flags, struct lookup_result *result);

/* The id of the running kernel or of a loaded module, if it is the recorded one. Else size 0. */
struct build_id kernel_running_id(struct kernels *kernels, const struct mapping *kernel);
struct build_id module_running_id(struct kernels *kernels, const struct mapping *kernel,
				  const struct mapping *module);
/* "nf_nat" for "[nf_nat]" or ".../nf-nat.ko.xz". It lasts as long as the locator. */
const char *module_name(struct locator *locator, const char *path);
