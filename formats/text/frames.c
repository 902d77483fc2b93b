#include "formats/text/frames.h"

#include "aggregate/profile.h"
#include "base/arena.h"
#include "base/digits.h"
#include "base/text.h"
#include "formats/text/fields.h"

#define CACHE_LIMIT (12 * MIB)
#define FUNCTION_SLOTS 16384
#define CACHE_LINE 64
#define DEFAULT_FIELDS (TEXT_SYM | TEXT_SYMOFF | TEXT_DSO)
#define STYLE_FIELDS (TEXT_SYM | TEXT_SYMOFF | TEXT_DSO | TEXT_DSOFF | TEXT_SRCLINE)
#define NUMBERS_ROOM 64 /* for the addresses, offsets and punctuation around two names */

/* Followed by enough bytes for put_padded_text(). */
struct cached_text {
	uint32_t size;
	uint8_t bytes[];
};

struct cached_frame {
	uint64_t address;
	uint64_t style;
	struct span text;
};

/*
 * All that a one-line sample needs of its place, in one cache line. A large program's profile has
 * too many functions for the processor's caches, so each pointer followed is a likely miss.
 */
struct cached_function {
	const struct place *place;
	const struct cached_text *dso;
	uint64_t offset_base; /* the offset in the symbol, less the address if a whole function */
	uint32_t name_size;
	bool named, is_whole_function;
	union {
		uint8_t short_name[32];
		const uint8_t *long_name;
	};
};

struct frame_printer {
	bool full_source_path;
	struct map names;                   /* by the address of the resolver's string */
	VECTOR(struct cached_frame) frames; /* by place id */
	struct cached_function *functions;  /* FUNCTION_SLOTS of them, or NULL */
	struct arena storage;
	struct buffer scratch;
};

struct frame_printer *frame_printer_create(bool full_source_path)
{
	struct frame_printer *printer = memory_new(struct frame_printer);

	printer->full_source_path = full_source_path;
	return printer;
}

static void empty_cache(struct frame_printer *printer)
{
	map_free(&printer->names);
	vector_free(&printer->frames);
	arena_free(&printer->storage);
	printer->functions = NULL;
}

void frame_printer_destroy(struct frame_printer *printer)
{
	empty_cache(printer);
	buffer_free(&printer->scratch);
	free(printer);
}

/* Called only between frames, when nothing points into the cache. */
static inline void limit_cache(struct frame_printer *printer)
{
	if (unlikely(printer->storage.size > CACHE_LIMIT))
		empty_cache(printer);
}

static const struct cached_text *add_name(struct frame_printer *printer, const char *name)
{
	struct buffer *escaped = &printer->scratch;

	escaped->size = 0;
	text_escaped(escaped, span_of_string(name));

	struct cached_text *text =
		arena_zeroed(&printer->storage, sizeof(*text) + max_u64(escaped->size, TEXT_SLACK));

	text->size = (uint32_t)escaped->size;
	if (escaped->size)
		memcpy(text->bytes, escaped->data, escaped->size);
	map_put(&printer->names, (uintptr_t)name, text);
	return text;
}

static inline const struct cached_text *cached_name(struct frame_printer *printer, const char *name)
{
	const struct cached_text *text = map_get(&printer->names, (uintptr_t)name);

	return likely(text) ? text : add_name(printer, name);
}

static inline struct span escaped_name(struct frame_printer *printer, const char *name)
{
	const struct cached_text *text = cached_name(printer, name);

	return span_of(text->bytes, text->size);
}

static inline uint8_t *put_offset(uint8_t *at, uint64_t offset)
{
	memcpy(at, "+0x", 4);
	return put_hex(at + 3, offset);
}

static inline void print_names(struct frame_printer *printer, uint64_t fields, const char *function,
			       uint64_t offset, const struct frame *frame, struct buffer *out)
{
	const struct place *place = frame->place;
	struct span name = escaped_name(printer, function ? function : "[unknown]");
	struct span dso = escaped_name(printer, place->dso->path);
	uint8_t *at = text_open(out, name.size + dso.size + NUMBERS_ROOM);

	if (fields & TEXT_SYM) {
		*at++ = ' ';
		at = put_padded_text(at, name);
		if ((fields & TEXT_SYMOFF) && function && place->symbol)
			at = put_offset(at, offset);
	}
	if (fields & (TEXT_DSO | TEXT_DSOFF)) {
		*at++ = ' ';
		*at++ = '(';
		at = put_padded_text(at, dso);
		if (unlikely(fields & TEXT_DSOFF) && place->dso->id && !place->dso->in_kernel)
			at = put_offset(at, frame->address);
		*at++ = ')';
	}
	text_close(out, at);
}

static inline void print_address(char lead, uint64_t address, struct buffer *out)
{
	uint8_t *at = text_open(out, NUMBERS_ROOM);

	*at++ = lead;
	text_close(out, put_address(at, address));
}

/* Where there is no line, perf gives the dso and address, from which to look it up later. */
static void print_source_line(struct frame_printer *printer, struct source_line source,
			      const struct frame *frame, struct buffer *out)
{
	const struct dso *dso = frame->place->dso;

	if (!source.file && !dso->id)
		return;
	buffer_put_string(out, "\n  ");
	if (source.file) {
		const char *slash = printer->full_source_path ? NULL : strrchr(source.file, '/');

		buffer_put_span(out, escaped_name(printer, slash ? slash + 1 : source.file));
		buffer_put_byte(out, ':');
		text_decimal(out, source.line, 0);
	} else {
		buffer_put_span(out, escaped_name(printer, dso->short_name));
		buffer_put_byte(out, '[');
		text_hex(out, frame->address, 0);
		buffer_put_byte(out, ']');
	}
}

void frame_print_names(struct frame_printer *printer, uint64_t fields, const struct frame *frame,
		       struct buffer *out)
{
	limit_cache(printer);
	print_names(printer, fields, frame->place->symbol, frame_offset(frame), frame, out);
}

/* Places are allocated in a row, so their addresses spread them evenly. */
static inline struct cached_function *slot_of(struct frame_printer *printer,
					      const struct place *place)
{
	if (unlikely(!printer->functions)) {
		uint8_t *room =
			arena_zeroed(&printer->storage,
				     FUNCTION_SLOTS * sizeof(*printer->functions) + CACHE_LINE);

		printer->functions = (void *)(room + -(uintptr_t)room % CACHE_LINE);
	}
	return &printer->functions[(uintptr_t)place / CACHE_LINE % FUNCTION_SLOTS];
}

static __attribute__((noinline)) const struct cached_function *
add_function(struct frame_printer *printer, const struct frame *frame)
{
	const struct place *place = frame->place;

	limit_cache(printer);

	struct cached_function *slot = slot_of(printer, place);
	struct span name = escaped_name(printer, place->symbol ? place->symbol : "[unknown]");

	slot->place = place;
	slot->dso = cached_name(printer, place->dso->path);
	slot->named = place->symbol;
	slot->is_whole_function = place->is_whole_function;
	slot->offset_base = frame_offset(frame) - (slot->is_whole_function ? frame->address : 0);
	slot->name_size = (uint32_t)name.size;
	if (name.size <= sizeof(slot->short_name))
		memcpy(slot->short_name, name.data, name.size);
	else
		slot->long_name = name.data;
	return slot;
}

static inline void print_default_ip(struct frame_printer *printer, const struct frame *frame,
				    struct buffer *out)
{
	const struct cached_function *slot = slot_of(printer, frame->place);

	if (unlikely(slot->place != frame->place))
		slot = add_function(printer, frame);

	uint8_t *at = text_open(out, (size_t)slot->name_size + slot->dso->size + NUMBERS_ROOM);

	*at++ = ' ';
	at = put_address(at, frame->ip);
	*at++ = ' ';
	if (likely(slot->name_size <= sizeof(slot->short_name)))
		memcpy(at, slot->short_name, sizeof(slot->short_name));
	else
		memcpy(at, slot->long_name, slot->name_size);
	at += slot->name_size;

	uint8_t *after_offset =
		put_offset(at, slot->offset_base + (slot->is_whole_function ? frame->address : 0));

	at = slot->named ? after_offset : at;
	*at++ = ' ';
	*at++ = '(';
	at = put_padded_text(at, span_of(slot->dso->bytes, slot->dso->size));
	*at++ = ')';
	text_close(out, at);
}

void frame_prefetch(struct frame_printer *printer, const struct frame *frame)
{
	__builtin_prefetch(slot_of(printer, frame->place));
}

void frame_print_ip(struct frame_printer *printer, uint64_t fields, const struct frame *frame,
		    struct buffer *out)
{
	if (likely((fields & STYLE_FIELDS) == DEFAULT_FIELDS)) {
		print_default_ip(printer, frame, out);
		return;
	}
	limit_cache(printer);
	print_address(' ', frame->ip, out);
	print_names(printer, fields, frame->place->symbol, frame_offset(frame), frame, out);
	if (unlikely(fields & TEXT_SRCLINE))
		print_source_line(printer, place_innermost_line(frame->place), frame, out);
}

static void render_frame(struct frame_printer *printer, uint64_t style, const struct frame *frame,
			 struct buffer *out)
{
	const struct place *place = frame->place;

	for (uint32_t i = 0; i < place->inline_count; i++) {
		print_address('\t', frame->address, out);
		print_names(printer, style & ~(TEXT_DSO | TEXT_DSOFF), place->inlines[i].function,
			    frame_offset(frame), frame, out);
		if (style & TEXT_SRCLINE)
			print_source_line(printer, place->inlines[i].source, frame, out);
		buffer_put_string(out, " (inlined)\n");
	}
	print_address('\t', frame->address, out);
	print_names(printer, style, place->symbol, frame_offset(frame), frame, out);
	if (style & TEXT_SRCLINE)
		print_source_line(printer, place->source, frame, out);
	buffer_put_byte(out, '\n');
}

/* One text is cached for each place. Unknown addresses share a place, and are redone. */
static void render_and_cache(struct frame_printer *printer, uint64_t style,
			     const struct frame *frame, struct buffer *out)
{
	size_t start = out->size;

	limit_cache(printer);
	render_frame(printer, style, frame, out);
	vector_extend(&printer->frames, (size_t)frame->place->id + 1);

	struct cached_frame *cached = &printer->frames.items[frame->place->id];
	struct span text = span_of(out->data + start, out->size - start);

	if (!cached->text.data)
		*cached = (struct cached_frame){
			frame->address, style,
			span_of(arena_copy(&printer->storage, text), text.size)};
}

/* [cut] looks like a frame, so that flame graph tools gather cut stacks under one root. */
static void print_cut_frame(uint64_t fields, struct buffer *out)
{
	print_address('\t', 0, out);
	buffer_put_string(out, " " CUT_FRAME_NAME);
	buffer_put_string(out, fields & (TEXT_DSO | TEXT_DSOFF) ? " ([unknown])\n" : "\n");
}

void frame_print_stack(struct frame_printer *printer, uint64_t fields, const struct stack *stack,
		       struct buffer *out)
{
	uint64_t style = (fields & STYLE_FIELDS) | TEXT_IP;
	const struct frame *end = stack->frames + stack->count;

	for (const struct frame *frame = stack->frames; frame < end; frame++) {
		uint32_t id = frame->place->id;
		const struct cached_frame *cached =
			id < printer->frames.count ? &printer->frames.items[id] : NULL;

		if (likely(cached && cached->address == frame->address && cached->style == style))
			buffer_put_span(out, cached->text);
		else
			render_and_cache(printer, style, frame, out);
	}
	if (unlikely(stack->cut))
		print_cut_frame(fields, out);
}
