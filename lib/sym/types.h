/*
 * What the resolver takes and hands out.
 *
 * A frame is one address of a sample. Its place holds the names of that address, and lies in a dso.
 * Dsos, places and their strings never change, and last as long as the resolver. All strings are
 * untrusted text.
 */
#pragma once

#include "machine/machine.h"

struct object_store;

/* See sym/kernel/guest_files.h. Each is a path, or NULL. */
struct guest_options {
	const char *mount, *kallsyms, *modules, *vmlinux;
};

static inline bool guest_options_given(const struct guest_options *options)
{
	return options->mount || options->kallsyms || options->modules || options->vmlinux;
}

struct resolver_options {
	const char *symfs, *kallsyms, *vmlinux, *buildid_dir;
	struct guest_options guests;
	bool debuginfod;
	bool no_demangle;
	/* Use only files that are shown to be the mapped ones, for names that go into a stream. */
	bool proven_files_only;
	/* Files shared with other resolvers, which must outlast this one; or NULL for its own. */
	struct object_store *store;
};

static inline bool user_gave_files(const struct resolver_options *options)
{
	return options->symfs || options->kallsyms || options->vmlinux || options->buildid_dir ||
	       options->debuginfod || guest_options_given(&options->guests);
}

/* What a look-up finds besides the symbol. Each costs time, so ask only for what you show. */
enum lookup_flags {
	LOOKUP_INLINES = 1,
	LOOKUP_LINES = 2,
	/* Much faster: one place may stand for a whole function or inlined call. */
	LOOKUP_FUNCTIONS = 4,
	/* A function that has an FDE but no symbol is named by its address: "postgres+0x3edd00". */
	LOOKUP_SPLIT_UNKNOWN = 8,
};

/* Where and when a sample was taken. The time matters for JIT code, which moves. */
struct sample_context {
	const struct process *process; /* or NULL */
	uint64_t time;
	unsigned cpumode;
	unsigned lookup; /* enum lookup_flags; it may differ from call to call */
};

/* A binary as the output names it. Unlike a struct binary, it outlasts its stream. */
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
	uint32_t start_line; /* of the function that the line is in; 0 if unknown */
};

struct inline_frame {
	const char *function;
	struct source_line source; /* the line being run in that function */
};

/* The names of an address. All the unknown addresses of a dso share one place. */
struct place {
	uint32_t id; /* 0, 1, 2... in order of first use: an index for callers' caches */
	uint32_t inline_count;
	const struct dso *dso;  /* never NULL */
	const char *symbol;     /* demangled, or NULL; one pointer for all places in the function */
	const char *aliases;    /* its other names, demangled, each ended by a line feed; or NULL */
	uint64_t symbol_offset; /* unless `is_whole_function`; read it with frame_offset() */
	uint64_t symbol_start;  /* if `is_whole_function`; comparable with a frame's `address` */
	uint64_t symbol_size;   /* 0 if there is no symbol */
	uint8_t symbol_binding; /* STB_LOCAL, STB_GLOBAL or STB_WEAK */
	bool is_unnamed;        /* `symbol` was made up for LOOKUP_SPLIT_UNKNOWN */
	bool is_whole_function; /* see LOOKUP_FUNCTIONS */
	/* The calls that are inlined into `symbol` at this address, innermost first. */
	const struct inline_frame *inlines;
	/* The line in `symbol` itself: that of the outermost call, if there are inlines. */
	struct source_line source;
};

/* Takes the first of a place's `aliases` off `*rest`. */
static inline bool next_alias(const char **rest, struct span *alias)
{
	const char *end = *rest ? strchr(*rest, '\n') : NULL;

	if (!end)
		return false;
	*alias = span_of(*rest, (size_t)(end - *rest));
	*rest = end + 1;
	return true;
}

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
