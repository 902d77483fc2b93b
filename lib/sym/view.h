/*
 * The resolver's insides, shared by the files that make it up.
 *
 * A frame is looked for in small caches by process and ip, then among the places that its binary
 * has in this stream, and only then in the sources of names. Only that last step embeds, so
 * starting to embed empties the other two. Generated code moves, so it always takes the last step.
 */
#pragma once

#include "sym/embed/embed.h"
#include "sym/jit/jit.h"
#include "sym/kernel/kernel.h"
#include "sym/places.h"

#define RECENT_BITS 12
#define SAMPLED_BITS 8
#define SAMPLED_REGION_BITS 20
#define LARGEST_KERNEL (1024 * MIB)

/* One binary in the current stream. */
struct target {
	struct place_caches places;
	struct dso_state *dso;
	const struct binary *binary;
	struct build_id id; /* the binary's, when this was made */
	const char *path;   /* the binary's, from places_keep() */
	struct target *same_path;
	bool seen_mapped, searched, proven, cached, has_embedded_reason;
	/* Anonymous memory, or a memfd, which may hold an ELF file instead. */
	bool may_be_generated;
	uint64_t tried_serial; /* the newest process through which the file was looked for */
	struct object *object;
	struct kernel_source kernel;
	uint64_t module_base; /* where a module lay when `kernel` was chosen */
	const char *reason;   /* why there is no object */
};

struct recent {
	uint64_t ip;
	uint64_t tag; /* the address space's version, then the variant; 0 for none */
	uint64_t address;
	const struct place *place;
};

/* Sampled addresses seldom recur, but their mappings do. */
struct sampled_mapping {
	uint64_t tag; /* as in struct recent */
	uint64_t start, size;
	uint64_t to_address; /* added to an ip */
	const struct extents *extents;
};

struct resolver {
	struct sampled_mapping sampled[1 << SAMPLED_BITS];
	struct recent recent[1 << RECENT_BITS];
	bool has_recent;
	struct machine *machine;
	VECTOR(struct target *) targets; /* by the binary's index */
	struct map targets_by_path;
	struct map generated; /* by process serial */
	uint64_t now;
	unsigned lookup; /* added to the flags of each look-up */
	struct places places;
	struct locator locator;
	struct objects objects;
	struct kernels kernels;
	struct notes_reader *embedded; /* NULL until the stream has a note */
	struct notes_writer *embedding;
	bool warned_of_no_id, cache_failed;
};

void resolver_forget_recent(struct resolver *resolver);

struct target *target_of(struct resolver *resolver, const struct binary *binary);
/* The binary's file, or NULL. `process` may be NULL. */
struct object *target_object(struct resolver *resolver, struct target *target,
			     const struct process *process);
/* Opens the file through the process, if it can, and looks nowhere else. */
void target_pin(struct resolver *resolver, struct target *target, const struct process *process);
/* For a new mapping: gives up a file without a recorded id if it was overwritten in place. */
void target_recheck(struct resolver *resolver, struct target *target);
/* The first mapping of the kernel's own code, or NULL. */
const struct mapping *resolver_kernel_mapping(const struct resolver *resolver);
/* A 32-bit process has a vDSO of its own, which recordings do not tell from the usual one. */
bool is_compat_vdso(const struct resolver *resolver, const struct mapping *mapping);
/* Looks in the notes, then in the binary's files. True if the answer is worth embedding. */
bool target_find(struct resolver *resolver, struct target *target, const struct process *process,
		 const struct mapping *mapping, const struct note_key *key, unsigned flags,
		 struct names *names);
void targets_retire(struct resolver *resolver);
void targets_free(struct resolver *resolver);

const struct place *generated_place(struct resolver *resolver, const struct sample_context *site,
				    uint64_t ip, bool is_return);
void generated_saw_dump(struct resolver *resolver, const struct process *process, uint64_t time);
void generated_forget(struct resolver *resolver, uint64_t serial);
/* Makes the next look-up of each address embed it again. */
void generated_restart(struct resolver *resolver);
void generated_free(struct resolver *resolver);
