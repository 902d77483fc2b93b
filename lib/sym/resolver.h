/*
 * The resolver: from an address in a recorded process to its symbol, inline frames and line.
 *
 * A name is right or absent. It comes from the stream itself, or else from a file that is checked
 * against the recording. There are three levels of state:
 *   - the object store has the opened files, and is all that several resolvers may share;
 *   - the resolver has the dsos and places that one session has seen, in all of its streams;
 *   - a view has what belongs to one recorded machine and its guests.
 */
#pragma once

#include "base/buffer.h"
#include "stream/header.h"
#include "sym/types.h"

struct frame_cache;
struct kernel_source;
struct object;
struct resolver;

struct resolver *resolver_create(const struct resolver_options *options);
void resolver_destroy(struct resolver *resolver);
/* Says why frames stayed unknown, and which files were damaged unless the store is shared. */
void resolver_report(const struct resolver *resolver);
/* Takes over what the resolver of later streams would report. */
void resolver_merge(struct resolver *resolver, const struct resolver *later);

/* Both must last until resolver_end_stream(). The resolver takes the machine's forget hook. */
void resolver_begin_stream(struct resolver *resolver, const struct stream_header *header,
			   struct machine *machine);
void resolver_end_stream(struct resolver *resolver);
/* Takes every record but samples, after the machine has seen it. */
void resolver_apply(struct resolver *resolver, const struct record *record);

/* For a guest's first sample. Appends the mappings that only the user's files tell of. */
void resolver_describe_guest(struct resolver *resolver, int32_t pid, struct buffer *out);

/* A return address gets the names of the call before it, but keeps its own address and offset. */
void resolver_frame(struct resolver *resolver, const struct sample_context *context, uint64_t ip,
		    bool is_return, struct frame *frame);

/* For callers that look many addresses up at once, or cache frames: see sym/frame_cache.h. */
struct frame_cache *resolver_frame_cache(struct resolver *resolver);
const struct place *resolver_place(const struct resolver *resolver, uint32_t id);
/* Counts the frames that no cache may keep, such as those of JIT code. */
uint64_t resolver_uncached_frames(const struct resolver *resolver);

/* The ELF file behind a mapping, or NULL; see sym/object.h. Cheap after the first call. */
struct object *resolver_object(struct resolver *resolver, const struct process *process,
			       const struct mapping *mapping);
/* The place of an address in JIT code at the current step, or NULL if it has no name. */
const struct place *resolver_jit_place(struct resolver *resolver, const struct process *process,
				       const struct mapping *mapping, uint64_t address);
/* The .eh_frame that a jitdump gives for the function at an address; see sym/jit/code.h. Or empty.
 */
struct span resolver_jit_eh_frame(struct resolver *resolver, const struct process *process,
				  const struct mapping *mapping, uint64_t address);
/* Up to `size` bytes of that function from the address on, until the next call. Or empty. */
struct span resolver_jit_code(struct resolver *resolver, const struct process *process,
			      const struct mapping *mapping, uint64_t address, size_t size);
/* Where the names of the kernel's own mapping come from; see sym/kernel/kernel.h. */
const struct kernel_source *resolver_kernel(struct resolver *resolver,
					    const struct mapping *mapping);
/* The binary's recorded id, or else that of a file shown to be the mapped one, or else size 0. */
struct build_id resolver_build_id(struct resolver *resolver, const struct process *process,
				  const struct binary *binary);
/* Copies the binary's files into perf's build-id cache under `directory`. Reports failures. */
void resolver_cache_binary(struct resolver *resolver, const struct process *process,
			   const struct binary *binary, const char *directory);

/*
 * From now on, each resolved frame appends to `notes` the NOTE_SYMBOLS records that a later reader
 * needs to name it, with inline frames and lines, unless they were appended before. Call it again
 * for each new output stream; `notes` must last until then.
 */
void resolver_embed_into(struct resolver *resolver, struct buffer *notes);
/* Call it before the output ends. Embeds the JIT names that came too late for their samples. */
void resolver_embed_late(struct resolver *resolver);
/* Completes the last record. The notes must be written before the samples that need them. */
void resolver_embed_flush(struct resolver *resolver);
