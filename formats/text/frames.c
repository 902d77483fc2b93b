#include "formats/text/frames.h"

#include "aggregate/profile.h"
#include "base/text.h"

#define CACHE_LIMIT (12 * MIB)

struct frame_printer *frame_printer_create(const struct resolver *resolver, bool full_source_path)
{
	struct frame_printer *printer = memory_new(struct frame_printer);

	printer->resolver = resolver;
	printer->full_source_path = full_source_path;
	printer->functions = memory_zeroed_lines(FUNCTION_SLOTS * sizeof(*printer->functions));
	return printer;
}

static void empty_cache(struct frame_printer *printer)
{
	map_free(&printer->names);
	map_free(&printer->dsos);
	vector_free(&printer->frames);
	arena_free(&printer->storage);
}

void frame_printer_destroy(struct frame_printer *printer)
{
	empty_cache(printer);
	buffer_free(&printer->scratch);
	memory_free_lines(printer->functions);
	free(printer);
}

/* Called only between frames, when nothing points into the cache. */
static inline void limit_cache(struct frame_printer *printer)
{
	if (likely(printer->storage.size <= CACHE_LIMIT))
		return;
	empty_cache(printer);
	memset(printer->functions, 0, FUNCTION_SLOTS * sizeof(*printer->functions));
}

static const struct cached_text *keep_escaped(struct frame_printer *printer, const char *before,
					      const char *name, const char *after)
{
	struct buffer *escaped = &printer->scratch;

	escaped->size = 0;
	buffer_put_string(escaped, before);
	text_escaped(escaped, span_of_string(name));
	buffer_put_string(escaped, after);

	struct cached_text *text =
		arena_zeroed(&printer->storage, sizeof(*text) + max_u64(escaped->size, TEXT_SLACK));

	text->size = (uint32_t)escaped->size;
	if (escaped->size)
		memcpy(text->bytes, escaped->data, escaped->size);
	return text;
}

static inline struct span escaped_name(struct frame_printer *printer, const char *name)
{
	const struct cached_text *text = map_get(&printer->names, (uintptr_t)name);

	if (unlikely(!text)) {
		text = keep_escaped(printer, "", name, "");
		map_put(&printer->names, (uintptr_t)name, text);
	}
	return span_of(text->bytes, text->size);
}

static inline void print_names(struct frame_printer *printer, uint64_t fields, const char *function,
			       uint64_t offset, const struct frame *frame, struct buffer *out)
{
	const struct place *place = frame->place;
	struct span name = escaped_name(printer, function ? function : "[unknown]");
	struct span dso = escaped_name(printer, place->dso->path);
	uint8_t *at = text_open(out, name.size + dso.size + FRAME_ROOM);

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
	uint8_t *at = text_open(out, FRAME_ROOM);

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

void frame_cache_function(struct frame_printer *printer, uint32_t place_id)
{
	const struct place *place = resolver_place(printer->resolver, place_id);
	struct cached_function *slot = &printer->functions[place_id % FUNCTION_SLOTS];

	limit_cache(printer);

	struct span name = escaped_name(printer, place->symbol ? place->symbol : "[unknown]");

	if (!map_get(&printer->dsos, place->dso->id))
		map_put(&printer->dsos, place->dso->id,
			keep_escaped(printer, " (", place->dso->path, ")"));
	*slot = (struct cached_function){.id_after = place_id + 1,
					 .name_size = (uint32_t)name.size,
					 .dso = map_get(&printer->dsos, place->dso->id),
					 .offset_base =
						 frame_offset(&(struct frame){.place = place}),
					 .offset_mask = place->symbol ? -1 : 0,
					 .address_mask = place->is_whole_function ? -1 : 0};
	if (name.size <= sizeof(slot->name))
		memcpy(slot->name, name.data, name.size);
	else
		memcpy(slot->name, &name.data, sizeof(name.data));
}

void frame_print_ip(struct frame_printer *printer, uint64_t fields, const struct frame *frame,
		    struct buffer *out)
{
	if (likely(has_default_style(fields))) {
		uint8_t *at = text_open(out, FRAME_ROOM);

		*at++ = ' ';
		text_close(out, put_default_frame(at, printer, frame->ip, frame->address,
						  frame->place->id, out));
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

	struct rendered_frame *cached = &printer->frames.items[frame->place->id];
	struct span text = span_of(out->data + start, out->size - start);

	if (!cached->text.data)
		*cached = (struct rendered_frame){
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

static inline void print_lines(struct frame_printer *printer, uint64_t fields, uint64_t address,
			       uint32_t id, struct buffer *out)
{
	uint64_t style = (fields & STYLE_FIELDS) | TEXT_IP;
	const struct rendered_frame *cached =
		id < printer->frames.count ? &printer->frames.items[id] : NULL;

	if (likely(cached && cached->address == address && cached->style == style))
		buffer_put_span(out, cached->text);
	else
		render_and_cache(printer, style,
				 &(struct frame){.address = address,
						 .place = resolver_place(printer->resolver, id)},
				 out);
}

void frame_print_lines(struct frame_printer *printer, uint64_t fields, uint64_t address,
		       uint32_t place_id, struct buffer *out)
{
	print_lines(printer, fields, address, place_id, out);
}

void frame_print_stack(struct frame_printer *printer, uint64_t fields, const struct stack *stack,
		       struct buffer *out)
{
	const struct frame *end = stack->frames + stack->count;

	for (const struct frame *frame = stack->frames; frame < end; frame++)
		print_lines(printer, fields, frame->address, frame->place->id, out);
	if (unlikely(stack->cut))
		print_cut_frame(fields, out);
}
