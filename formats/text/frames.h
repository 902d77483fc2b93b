/*
 * Addresses and their names as text.
 *
 * Escaping a name costs far more than copying it, and a profile has few distinct names. So
 * each symbol and dso is escaped once, and each frame of a stack is rendered once, inline
 * frames and source lines included. The cache is emptied whenever it outgrows a fixed size.
 */
#pragma once

#include "base/arena.h"
#include "base/digits.h"
#include "formats/text/fields.h"
#include "session/stack.h"

#define FUNCTION_SLOTS 32768
#define STYLE_FIELDS (TEXT_SYM | TEXT_SYMOFF | TEXT_DSO | TEXT_DSOFF | TEXT_SRCLINE)
#define FRAME_ROOM 192 /* for the addresses, offsets and punctuation, and two short names */

/* Followed by enough bytes for put_padded_text(). */
struct cached_text {
	uint32_t size;
	uint8_t bytes[];
};

struct rendered_frame {
	uint64_t address;
	uint64_t style;
	struct span text;
};

/*
 * All that a sampled address needs of its place, in one cache line. A large program's profile has
 * too many functions for the processor's caches, so each pointer followed is a likely miss.
 */
struct cached_function {
	uint32_t id_after; /* the place's id plus one */
	uint32_t name_size;
	const struct cached_text *dso; /* with the space and the brackets */
	uint64_t offset_base; /* the offset in the symbol, less the address if a whole function */
	uint8_t name[38];     /* or, if it is longer, a pointer to it */
	/* All ones or 0: whether the offset is printed, and whether the address is part of it. */
	int8_t offset_mask, address_mask;
};

struct frame_printer {
	const struct resolver *resolver;
	bool full_source_path;
	struct map dsos;                      /* as in struct cached_function, by id */
	struct map names;                     /* by the address of the resolver's string */
	VECTOR(struct rendered_frame) frames; /* by place id */
	struct cached_function *functions;    /* by place id, modulo FUNCTION_SLOTS */
	struct arena storage;
	struct buffer scratch;
};

struct frame_printer *frame_printer_create(const struct resolver *resolver, bool full_source_path);
void frame_printer_destroy(struct frame_printer *printer);

/* In all of these, `fields` are those of formats/text/fields.h. */

/* " ADDRESS SYMBOL+0xOFFSET (DSO)", for a sample without a stack. */
void frame_print_ip(struct frame_printer *printer, uint64_t fields, const struct frame *frame,
		    struct buffer *out);
/* As frame_print_ip(), without the address and source line. */
void frame_print_names(struct frame_printer *printer, uint64_t fields, const struct frame *frame,
		       struct buffer *out);
/* A line for the frame of that address, and for each function inlined there. */
void frame_print_lines(struct frame_printer *printer, uint64_t fields, uint64_t address,
		       uint32_t place_id, struct buffer *out);
/* The same for each frame. */
void frame_print_stack(struct frame_printer *printer, uint64_t fields, const struct stack *stack,
		       struct buffer *out);

/* The rest of this file is for the default fields, which most lines have. */

static inline bool has_default_style(uint64_t fields)
{
	return (fields & STYLE_FIELDS) == (TEXT_SYM | TEXT_SYMOFF | TEXT_DSO);
}

void frame_cache_function(struct frame_printer *printer, uint32_t place_id);

/* Prefetches the cache entry that put_default_frame() will read. */
ALWAYS_INLINE void frame_prefetch(const struct frame_printer *printer, uint32_t place_id)
{
	__builtin_prefetch(&printer->functions[place_id % FUNCTION_SLOTS]);
}

static inline uint8_t *put_offset(uint8_t *at, uint64_t offset)
{
	memcpy(at, "+0x", 4);
	return put_hex(at + 3, offset);
}

/* Appends text of any length at `at`, the open end of `out`. Leaves FRAME_ROOM open after it. */
static inline uint8_t *put_any_text(uint8_t *at, struct span text, struct buffer *out)
{
	text_close(out, at);
	return mempcpy(text_open(out, text.size + FRAME_ROOM), text.data, text.size);
}

/* "SHOWN SYMBOL+0xOFFSET (DSO)" for the frame of that address. Needs FRAME_ROOM open at `at`. */
ALWAYS_INLINE uint8_t *put_default_frame(uint8_t *at, struct frame_printer *printer, uint64_t shown,
					 uint64_t address, uint32_t place_id, struct buffer *out)
{
	const struct cached_function *slot = &printer->functions[place_id % FUNCTION_SLOTS];

	if (unlikely(slot->id_after != place_id + 1))
		frame_cache_function(printer, place_id);

	const struct cached_function function = *slot;

	at = put_address(at, shown);
	*at++ = ' ';
	if (likely(function.name_size <= sizeof(slot->name))) {
		/* In whole words, so with what follows it. */
		memcpy(at, (const uint8_t *)slot + offsetof(struct cached_function, name),
		       round_up_8(sizeof(slot->name)));
		at += function.name_size;
	} else {
		const uint8_t *name;

		memcpy(&name, slot->name, sizeof(name));
		at = put_any_text(at, span_of(name, function.name_size), out);
	}

	/* Without branches, as named and unnamed addresses come in no order. */
	uint8_t *after_offset =
		put_offset(at, function.offset_base + (address & (uint64_t)function.address_mask));
	struct span dso = span_of(function.dso->bytes, function.dso->size);

	at += (after_offset - at) & function.offset_mask;
	return likely(dso.size <= TEXT_SLACK) ? put_padded_text(at, dso)
					      : put_any_text(at, dso, out);
}
