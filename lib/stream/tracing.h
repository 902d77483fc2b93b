/*
 * The tracing data that describes a stream's tracepoints, split into its sections.
 *
 * All spans are views into the blob, or into the caller's memory when serializing. Only each
 * format's name and id are parsed here; tracepoint/ does the rest. Tracepoint payloads are in the
 * byte order that the blob states, which may not be the stream's.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"

struct tracing_format {
	struct span system; /* "ftrace" for that section's formats */
	struct span text;   /* the event's `format` file */
	struct span name;   /* from the text; empty if it has none */
	uint64_t id;        /* from the text: the attr's config */
};

struct tracing_data {
	bool big_endian;
	uint8_t long_size;
	uint32_t page_size;
	bool has_command_lines; /* version 0.6 added them */
	struct span header_page, header_event;
	VECTOR(struct tracing_format) formats;
	struct span kallsyms, printk_formats, command_lines;
	size_t parsed_size; /* of the blob, without padding */
};

/* Call tracing_free() whatever the result. */
bool tracing_parse(struct span blob, struct tracing_data *tracing);
void tracing_free(struct tracing_data *tracing);
/* Appends the blob, unpadded, and without kallsyms, which stock perf cannot take from a pipe. */
void tracing_serialize(const struct tracing_data *tracing, struct buffer *out);
/*
 * A truncated file has no tracing data, and stock perf crashes on a tracepoint without a format.
 * This appends a blob that has only the common fields, for the tracepoint ids that key `numbers`.
 */
void tracing_placeholder(const struct map *numbers, bool big_endian, struct buffer *out);
