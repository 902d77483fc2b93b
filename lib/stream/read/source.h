/*
 * The bytes of one input, through a buffer.
 *
 * `at` to `end` has been read but not yet consumed. Views of it are valid until the next call that
 * reads. A gzip or zstd wrapper is a source stacked on another. It ends with the compressed data,
 * and the one beneath may continue. A fault is reported once, and then looks like the end.
 */
#pragma once

#include "stream/read/file_map.h"

/* What all the sources of one reader share. */
struct source_context {
	const char *name;
	int (*idle)(void *context);
	void *idle_context;
	bool stopped;       /* read no more, and report nothing */
	bool abandoned;     /* the same for the current input alone */
	bool incomplete;    /* the current stream is missing something */
	uint64_t waited_ns; /* since the idle hook last ran */
	unsigned damage_count;
	bool any_failure, any_damage; /* in any input so far */
	struct span lasting; /* the current input's mapping, if any: see source_use_map() */
};

struct source;

/* Makes one source's bytes from those of the source beneath it. */
struct source_decoder {
	/* Returns 0 at the end. */
	size_t (*read)(struct source_decoder *decoder, struct source *from, uint8_t *to,
		       size_t room);
	void (*destroy)(struct source_decoder *decoder);
};

struct source {
	const uint8_t *at, *end;
	uint64_t end_offset; /* of `end`, within this source */
	struct source_context *context;
	struct source *beneath;
	bool ended;

	uint8_t *buffer;
	size_t capacity;
	struct source_decoder *decoder;
	int fd;
	bool owns_fd, seekable;
	int64_t fd_origin; /* when seekable: the descriptor's offset of this source's offset 0 */
	uint64_t size;     /* when seekable */
	uint64_t first_offset; /* when seekable: the earliest that can still be read */
	struct file_map map;
	bool tried_map, is_in_map; /* `at` and `end` point into the map, not the buffer */
};

struct source *source_open(struct source_context *context, int fd, bool owns_fd);
/* Takes over `decoder`. */
struct source *source_stack(struct source *beneath, struct source_decoder *decoder);
/* Frees the source and returns the one beneath it, if any. */
struct source *source_close(struct source *source);

static inline size_t source_available(const struct source *source)
{
	return (size_t)(source->end - source->at);
}

static inline uint64_t source_offset(const struct source *source)
{
	return source->end_offset - source_available(source);
}

static inline struct span source_view(const struct source *source)
{
	return span_of(source->at, source_available(source));
}

/* How many of the bytes before `at` can still be read. */
static inline size_t source_retained(const struct source *source)
{
	return (size_t)(source->at - (source->is_in_map ? source->map.bytes.data : source->buffer));
}

/* Reads until `size` bytes are available; false if the source ends first. */
bool source_need(struct source *source, size_t size);

/* If the source is a regular file, views of what follows stay valid until it is closed. */
void source_use_map(struct source *source);
/* False, after a report, if those bytes have changed. No more of the input is then read. */
bool source_check_map(struct source *source);

/* Makes the rest of the source seekable, by copying it to a temporary file if needed. */
bool source_make_seekable(struct source *source);
void source_seek(struct source *source, uint64_t offset);
/* For a seekable source. False if those bytes are not all there. */
bool source_read_at(struct source *source, uint64_t offset, void *to, size_t size);

/* A payload too large to buffer, mapped from the input or a temporary copy. Zeroed is empty. */
struct mapped_bytes {
	struct span bytes;
	void *base;
	size_t length;
};

/* Consumes `size` bytes into `mapped`; false if the source ends first. */
bool source_map(struct source *source, uint64_t size, struct mapped_bytes *mapped);
void mapped_bytes_release(struct mapped_bytes *mapped);

/* Report a fault of the input, with its name in front. After a refusal no more of it is read. */
void source_report(struct source *source, bool refuse, const char *format, ...) PRINTF_LIKE(3, 4);
#define source_damaged(source, ...) source_report(source, false, __VA_ARGS__)
#define source_refuse(source, ...) source_report(source, true, __VA_ARGS__)

static inline bool source_is_stopped(const struct source *source)
{
	return source->context->stopped || source->context->abandoned;
}
