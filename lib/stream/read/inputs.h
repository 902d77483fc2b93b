/*
 * The reader's first stage: opens each input, finds the streams in it and yields their records,
 * decompressed but otherwise as they were written.
 */
#pragma once

#include "stream/read/file.h"
#include "stream/read/framer.h"
#include "stream/read/inflate.h"
#include "stream/read/start.h"

struct input_path {
	char *name;
	bool may_vanish; /* it was found in a folder, from which retention may remove it */
};

struct inputs {
	struct source_context context;
	struct stream_header *header;    /* the caller's */
	VECTOR(struct input_path) paths; /* the caller fills it; the names are freed here */
	size_t next_path;
	int given_fd; /* read in place of the one path, or -1 */

	struct source *source;
	unsigned wrapper_depth;
	bool source_is_fresh, from_stdin;
	VECTOR(char *) ring_files; /* a directory's data.N files */
	size_t next_ring_file;
	struct source *ring_file;
	struct dense_table_sets dense_tables;
	struct start found; /* of the next stream, at the source's offset */

	/* The current stream. */
	bool in_stream;
	struct file_layout file;
	struct spool preamble;
	struct framer framer;
	struct inflater inflater;
	bool last_was_packed;
};

/* Call these two only after the current stream has ended. The first leaves the header as it is. */
bool inputs_find_stream(struct inputs *inputs);
bool inputs_next_stream(struct inputs *inputs);
bool inputs_next(struct inputs *inputs, struct record *record);
void inputs_free(struct inputs *inputs);

/* Buffered bytes from which records can be taken directly, by advancing `*at`. */
struct window {
	const uint8_t **at;
	const uint8_t *end;
	/* A record's offset is `offset_base` plus its address masked by `offset_mask`. */
	uint64_t offset_base, offset_mask;
	bool is_dense; /* it may hold references */
};

/* False if the next record must come through inputs_next(). The window lasts until then. */
bool inputs_window(struct inputs *inputs, struct window *window);
