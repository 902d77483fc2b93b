/*
 * Writes sealed pipe-mode streams that perf 6.1 reads.
 *
 * Put each stream's records between writer_begin() and writer_end(), ATTRs first. A record is
 * written byte for byte unless perf would refuse it. Then it is padded, or wrapped in NOTE_CARRIED
 * notes, which our reader unwraps. A failed write sets the output's `failed`.
 */
#pragma once

#include "stream/write/sealer.h"

/* A compressor between the writer and the sealer. */
struct packer {
	uint64_t magic; /* of the streams that it makes */
	void (*begin)(struct packer *packer, struct sealer *sealer);
	void (*put)(struct packer *packer, const struct record *record);
	/* Both pass all that it holds to the sealer; `end` is called at the end of a stream. */
	void (*flush)(struct packer *packer);
	void (*end)(struct packer *packer);
	void (*destroy)(struct packer *packer);
};

struct writer;

/* Takes over `packer`, which may be NULL. The output stays the caller's. */
struct writer *writer_create(struct output *output, struct packer *packer);
void writer_destroy(struct writer *writer);
/*
 * A fault between streams, such as an unreadable input, must reach later stages too. After this
 * call, a whole stream's closing seal waits for the next begin or flush, or for writer_finish().
 */
void writer_defer_close(struct writer *writer);
/*
 * Writes a deferred closing seal. If `outcome` is a fault that no stream shows yet, that seal says
 * "not whole"; if none is waiting, an empty stream is added to say so.
 */
void writer_finish(struct writer *writer, enum status outcome);

/* `source` is the stream that this one is made from, or NULL. */
void writer_begin(struct writer *writer, const struct stream_header *source);
void writer_put(struct writer *writer, const struct record *record);
/* Puts each of the records in `records`, none with a payload, and empties the buffer. */
void writer_put_built(struct writer *writer, struct buffer *records);
/* Writes everything so far to the output's descriptor. */
void writer_flush(struct writer *writer);
/* For the closing seal of the current stream. It must hold every sample and reading. */
void writer_set_time_span(struct writer *writer, struct time_span span);
/* `whole` is false if records are missing, so that every later stage exits 3. */
void writer_end(struct writer *writer, bool whole);

/* Bytes of the current stream so far, not counting what a packer still holds. */
uint64_t writer_size(const struct writer *writer);
/* writer_flush() as a hook for reader_on_idle(). */
int writer_flush_on_idle(void *writer);

/*
 * Passes `record` to `emit` in a form that perf 6.1 accepts: as it is, padded, or as notes.
 * `scratch` holds the new bytes.
 */
void record_make_portable(const struct record *record, struct buffer *scratch,
			  void (*emit)(void *context, const struct record *record), void *context);
