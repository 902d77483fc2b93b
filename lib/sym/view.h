/*
 * The resolver's view of one recorded machine: where its files are, and the state of each binary.
 *
 * It covers the kernels of the machine's guests too, each with sources of its own. It lasts as long
 * as its resolver; between view_begin() and view_end() it follows the machine of one stream. A
 * binary's file is opened on the first hit, or when it is mapped if it may be gone by then.
 */
#pragma once

#include "sym/embed/embed.h"
#include "sym/frame_cache.h"
#include "sym/jit/lookahead.h"
#include "sym/kernel/bpf_lines.h"
#include "sym/kernel/guests.h"
#include "sym/places.h"

struct binary_state {
	struct place_caches places;
	struct dso_state *dso;
	const struct binary *binary;
	struct build_id id;            /* the binary's id when `dso` was chosen */
	const char *path;              /* from places_keep(), so the pointer is a key */
	struct binary_state *same_key; /* the next in `binaries_by_key` */
	struct object *object;         /* or NULL */
	const char *reason;            /* why there is no object */
	uint64_t tried_serial; /* the newest process through which the file was looked for */
	struct kernel_source kernel;
	uint64_t module_base; /* the module's load address when `kernel` was chosen */
	bool searched;        /* for `object` or `kernel` */
	bool proven;          /* `object` is shown to be the mapped file */
	bool may_hold_jit;    /* anonymous memory, or a memfd, which may be an ELF file instead */
	bool seen_mapped, in_buildid_cache, has_embedded_reason;
};

struct machine_view {
	struct frame_cache frame_cache;
	struct machine *machine; /* NULL between streams */
	struct places *places;   /* the resolver's */
	struct object_store *store;
	struct locator locator;
	struct kernels kernels;
	struct guest_kernels guests;
	struct bpf_lines bpf;
	VECTOR(struct binary_state *) binaries; /* by the binary's index */
	struct map binaries_by_key;             /* see embed_key() */
	struct map jit_images;                  /* by serial; see sym/jit/jit_places.h */
	struct lookahead lookahead;
	bool tried_reading_ahead, has_all_notes;
	struct embed_reader *embedded;  /* NULL until the stream has embedded names */
	struct embed_writer *embedding; /* NULL unless names are being embedded */
	bool warned_of_no_id, buildid_cache_failed;
};

/* `view` must be zeroed, and must not move afterwards. */
void view_init(struct machine_view *view, const struct resolver_options *options,
	       struct object_store *store, struct places *places);
void view_free(struct machine_view *view);
void view_begin(struct machine_view *view, const struct stream_header *header,
		struct machine *machine);
void view_end(struct machine_view *view);

/* Takes the latest mapping of an executable file. */
void view_add_mapping(struct machine_view *view, const struct process *process,
		      const struct binary *binary);
/* Takes the contents of a NOTE_SYMBOLS record. */
void view_add_note(struct machine_view *view, struct span contents);
/* Takes every record but samples. */
void view_follow_bpf(struct machine_view *view, const struct record *record);
/* Makes every address be looked up afresh. */
void view_drop_places(struct machine_view *view);

struct binary_state *view_binary(struct machine_view *view, const struct binary *binary);
/* The binary's file, or NULL. Here and below, `process` may be NULL. */
struct object *view_object(struct machine_view *view, struct binary_state *state,
			   const struct process *process);
/* Call it before using a file's contents. It warns once if the file could not be checked. */
void view_warn_if_unchecked(struct machine_view *view, const struct binary_state *state);
/* See resolver_build_id(). */
struct build_id view_build_id(struct machine_view *view, const struct process *process,
			      const struct binary *binary);
/* A 32-bit process has a vDSO of its own, which is recorded under the usual one's name. */
bool view_is_compat_vdso(const struct machine_view *view, const struct mapping *mapping);
