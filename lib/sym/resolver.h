/*
 * The one resolver: from an address in a recorded process to its names.
 *
 * A name is right or absent. It comes from the stream itself, then from a store keyed by build id,
 * then from a file whose build id matches; resolver_destroy() says, for each object, why its frames
 * stayed unknown. An object is opened on its first hit and shared by every process and stream that
 * maps it. Modules, places and their strings last as long as the resolver. All strings are
 * untrusted text.
 */
#pragma once

#include "machine/machine.h"
#include "stream/header.h"

struct resolver_options {
	const char *symfs, *kallsyms, *vmlinux, *buildid_dir;
	bool debuginfod;
	bool no_demangle;
	bool inlines; /* fill in each place's `inlines` */
	bool lines;   /* fill in files and lines */
	/*
	 * For what is written into a stream: use no file that cannot be shown to be the mapped one.
	 */
	bool proven_files_only;
	/* Much faster: one place may serve a function or inlined call. Use frame_offset(). */
	bool whole_functions;
};

/* A binary as output names it. */
struct dso {
	uint32_t id;            /* 0, 1, 2... in order of first use; 0 stands for no mapping */
	const char *path;       /* as perf script prints it; "[unknown]" for no mapping */
	const char *short_name; /* as perf report prints it */
	struct build_id build_id;
	bool in_kernel;
};

struct source_line {
	const char *file; /* NULL if unknown; else as full a path as the debug information has */
	uint32_t line;
};

struct inline_frame {
	const char *function;
	struct source_line source; /* where execution is, within that function */
};

/* Everything known of one address in one dso. A place never changes. */
struct place {
	uint32_t id; /* 0, 1, 2... in order of first use: an index for callers' caches */
	uint32_t inline_count;
	const struct dso *dso;  /* never NULL */
	const char *symbol;     /* demangled, or NULL; one pointer for all places in the function */
	uint64_t symbol_offset; /* unless `is_whole_function`; read it with frame_offset() */
	uint64_t symbol_start;  /* as a frame's address, if `is_whole_function` */
	uint64_t symbol_size;   /* 0 if there is no symbol */
	uint8_t symbol_binding; /* STB_LOCAL, STB_GLOBAL or STB_WEAK */
	bool is_whole_function;
	const struct inline_frame
		*inlines; /* inlined into `symbol` at this address, innermost first */
	struct source_line
		source; /* within `symbol` itself: the outermost call, if there are inlines */
};

/*
 * Addresses of which nothing is known share one place for each dso. So a place's id fixes its
 * names, not the address.
 */
struct frame {
	uint64_t ip;      /* in the process */
	uint64_t address; /* as perf script prints it in a stack: for a file, the offset in it */
	const struct place *place; /* never NULL */
};

/* The distance from the start of the frame's symbol. */
static inline uint64_t frame_offset(const struct frame *frame)
{
	const struct place *place = frame->place;

	return place->is_whole_function ? frame->address - place->symbol_start
					: place->symbol_offset;
}

struct resolver;

struct resolver *resolver_create(const struct resolver_options *options);
void resolver_destroy(struct resolver *resolver);
void resolver_report(const struct resolver *resolver);
/* Changes the options of those names for the frames to come. Embedding always takes both. */
void resolver_want(struct resolver *resolver, bool inlines, bool lines);
/* Changes the option `whole_functions`, likewise. */
void resolver_want_whole_functions(struct resolver *resolver, bool wanted);
/* Both must last until resolver_end_stream(). The resolver takes the machine's forget hook. */
void resolver_begin_stream(struct resolver *resolver, const struct stream_header *header,
			   struct machine *machine);
void resolver_end_stream(struct resolver *resolver);
/* Takes every record but samples, after the machine has seen it. */
void resolver_apply(struct resolver *resolver, const struct record *record);

/* What a look-up finds besides the symbol. Each costs time, so callers ask only for what they show.
 */
enum lookup_flags {
	LOOKUP_INLINES = 1,
	LOOKUP_LINES = 2,
	/* Much faster: one place may serve a whole function or inlined call. */
	LOOKUP_FUNCTIONS = 4,
};

/* Where and when a sample was taken. The time matters for JIT code, which moves. */
struct sample_context {
	const struct process *process;
	uint64_t time;
	unsigned cpumode;
	unsigned lookup; /* enum lookup_flags */
};

/* A return address is named after the call before it, but keeps its own address and offset. */
void resolver_frame(struct resolver *resolver, const struct sample_context *site, uint64_t ip,
		    bool is_return, struct frame *frame);

/*
 * Embedding. From resolver_embed_into() on, each frame that is resolved appends to `notes` the
 * NOTE_SYMBOLS records that a later reader needs in order to name it the same way, unless they
 * were appended before. resolver_embed_flush() completes the last record; the notes must be written
 * ahead of the samples that they serve. Calling resolver_embed_into() again starts afresh, for a
 * new output stream. `buffer` must last until then.
 */
void resolver_embed_into(struct resolver *resolver, struct buffer *notes);
void resolver_embed_flush(struct resolver *resolver);
