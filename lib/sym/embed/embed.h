/*
 * Names embedded in a stream, as NOTE_SYMBOLS records; perfpipe-stream(5) specifies them.
 *
 * A writer numbers its definitions, and every note says who wrote it and which number comes next.
 * So the notes of several writers may interleave, and a lost note costs only what it defined.
 * Notes overtake other records, so nothing in them refers to the state of a process: a file's names
 * are keyed by the file, and those of generated code by pid and time.
 */
#pragma once

#include "base/intern.h"
#include "sym/lookup.h"

#define EMBED_VERSION 1

enum embed_entry {
	ENTRY_END,
	/* Definitions, each of which takes the next number. */
	ENTRY_STRING,
	ENTRY_FILE,
	ENTRY_PROCESS,
	ENTRY_FUNCTION,
	ENTRY_CALL,
	/* Facts. */
	ENTRY_ADDRESS,
	ENTRY_RETURN_ADDRESS,
	ENTRY_REASON,
};

/*
 * What tells apart the binaries of one path, besides a build id. The kernel has its load address.
 */
static inline uint64_t embed_inode(const struct binary *binary)
{
	return binary->kind == BINARY_KERNEL ? binary->anchor_address : binary->inode;
}

struct embed_writer;

/* `out` must last as long as the writer. */
struct embed_writer *embed_writer_create(struct buffer *out);
/* Drops whatever was not flushed. */
void embed_writer_destroy(struct embed_writer *writer);
void embed_put_names(struct embed_writer *writer, const struct lookup_key *key,
		     const struct lookup_result *result);
/* Says that the key's owner is embedded, and why some of its frames have no names. */
void embed_put_reason(struct embed_writer *writer, const struct lookup_key *key,
		      const char *reason);
void embed_flush(struct embed_writer *writer);

/* One stream's notes. */
struct embed_reader;

/* Hears of each address of a binary that gets names. `path` is from the reader's `strings`. */
typedef void embed_listener(void *context, const char *path, uint64_t address, bool is_return);

enum embed_answer {
	NOT_EMBEDDED,
	OWNER_EMBEDDED, /* but not this address; `names` has at most a reason */
	ADDRESS_EMBEDDED,
};

/* Strings go into `strings`, and last as long as that. */
struct embed_reader *embed_reader_create(struct intern *strings, embed_listener *listener,
					 void *context);
void embed_reader_destroy(struct embed_reader *reader);
/* Reports faults under the name `input`. */
void embed_read(struct embed_reader *reader, struct span contents, const char *input);
enum embed_answer embed_find(struct embed_reader *reader, const struct lookup_key *key,
			     struct lookup_result *result);
/* Drops what was said about a pid before `time`. */
void embed_forget_process(struct embed_reader *reader, int32_t pid, uint64_t time);
