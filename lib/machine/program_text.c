#include "machine/program_text.h"

#include <sys/mman.h>

/*
 * A mapping from the start of the file is reported with the size of the whole program. It then
 * covers .bss, where a writable buffer for generated code may lie.
 */
static bool is_moved_text(const struct mapping *text, const struct mapping *mapping)
{
	return mapping->binary->kind == BINARY_ANONYMOUS && (mapping->protection & PROT_EXEC) &&
	       (text->offset || !(mapping->protection & PROT_WRITE));
}

static void restore(const struct mapping *text, struct address_space *space, uint64_t start,
		    uint64_t end)
{
	struct mapping part = *text;

	part.start = max_u64(start, text->start);
	part.end = min_u64(end, text->end);
	part.offset += part.start - text->start;
	address_space_map(space, part);
}

/*
 * The text may be in several segments.
 * A recorder that attaches later finds the moved part between two parts of the file.
 */
static void extend(struct mapping *text, struct address_space *space, const struct mapping *added)
{
	uint64_t gap = text->end;

	text->end = added->end;
	for (const struct mapping *next;
	     (next = address_space_next(space, gap)) && next->start < added->start;) {
		gap = next->end;
		if (is_moved_text(text, next))
			restore(text, space, next->start, next->end);
	}
}

static bool is_library(const struct binary *binary)
{
	return strstr(strrchr(binary->path, '/') ?: binary->path, ".so");
}

void program_text_follow(struct mapping *text, struct address_space *space,
			 const struct mapping *added)
{
	if (!(added->protection & PROT_EXEC))
		return;
	if (!text->binary) {
		/* The kernel maps the program first, and /proc lists it before the libraries. */
		if (added->binary->kind == BINARY_FILE)
			*text = is_library(added->binary)
					? (struct mapping){.binary = added->binary}
					: *added;
	} else if (is_moved_text(text, added)) {
		restore(text, space, added->start, added->end);
	} else if (added->binary == text->binary && text->end && added->end > text->end &&
		   added->start - added->offset == text->start - text->offset) {
		extend(text, space, added);
	}
}
