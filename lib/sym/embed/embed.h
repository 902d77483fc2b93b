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

#define NOTES_VERSION 1

enum note_entry {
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

/* Whose address it is: a binary's, or for NULL that of a process's generated code at some time. */
struct note_key {
	const struct binary *binary;
	int32_t pid;
	uint64_t time;
	uint64_t address;
	bool is_return;
};

/*
 * What tells apart the binaries of one path, besides a build id. The kernel has its load address.
 */
static inline uint64_t note_inode(const struct binary *binary)
{
	return binary->kind == BINARY_KERNEL ? binary->anchor_address : binary->inode;
}

struct notes_writer;

/* `out` must last as long as the writer. */
struct notes_writer *notes_writer_create(struct buffer *out);
/* Drops whatever was not flushed. */
void notes_writer_destroy(struct notes_writer *writer);
void notes_put_names(struct notes_writer *writer, const struct note_key *key,
		     const struct names *names);
/* Says that the key's owner is embedded, and why some of its frames have no names. */
void notes_put_reason(struct notes_writer *writer, const struct note_key *key, const char *reason);
void notes_flush(struct notes_writer *writer);

/* One stream's notes. */
struct notes_reader;

/* Hears of each address of a binary that gets names. `path` is from the reader's `strings`. */
typedef void notes_listener(void *context, const char *path, uint64_t address, bool is_return);

enum notes_answer {
	NOT_EMBEDDED,
	OWNER_EMBEDDED, /* but not this address; `names` has at most a reason */
	ADDRESS_EMBEDDED,
};

/* Strings go into `strings`, and last as long as that. */
struct notes_reader *notes_reader_create(struct intern *strings, notes_listener *listener,
					 void *context);
void notes_reader_destroy(struct notes_reader *reader);
/* Reports faults under the name `input`. */
void notes_read(struct notes_reader *reader, struct span contents, const char *input);
enum notes_answer notes_find(struct notes_reader *reader, const struct note_key *key,
			     struct names *names);
/* Drops what was said about a pid before `time`. */
void notes_forget_process(struct notes_reader *reader, int32_t pid, uint64_t time);
