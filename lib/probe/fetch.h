/*
 * A probe's arguments in the kernel's fetch syntax, from the assembler operands of an SDT note or
 * from the command line. Strings live in the arena.
 */
#pragma once

#include "base/arena.h"
#include "probe/file.h"

struct fetch {
	const char *name;
	const char *source; /* NULL if the kernel has no way to reach the value */
	const char *type;   /* NULL for the kernel's default */
};

typedef VECTOR(struct fetch) fetch_list;

/* What $argN stands for at a site. */
struct fetch_context {
	struct arena *arena;
	const char *event;               /* for messages */
	struct probed_file *file;        /* NULL for a kprobe, where the kernel resolves $argN */
	const fetch_list *sdt_arguments; /* the SDT note's arguments, or NULL */
	bool at_entry;
};

/* Appends arg1, arg2... `offset` is the site's place in the file. */
void fetch_from_sdt_note(struct arena *arena, struct probed_file *file, const struct sdt_note *note,
			 uint64_t offset, fetch_list *list);
/* Adds "[NAME=]SOURCE[:TYPE]", replacing a marker's argument of that name. Reports errors. */
bool fetch_from_user(const struct fetch_context *context, const char *word, fetch_list *list);

/* The kernel's name for a register or a part of one, such as "di" for "edi"; or NULL. */
const char *fetch_register(struct arena *arena, unsigned machine, struct span name);

static inline bool fetch_is_constant(const struct fetch *fetch)
{
	return fetch->source && fetch->source[0] == '\\';
}
