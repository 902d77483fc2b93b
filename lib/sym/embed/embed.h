/*
 * Names embedded in a stream, as NOTE_SYMBOLS records; perfpipe-stream(5) specifies them.
 *
 * A note is a list of entries. A definition takes the next number, by which later entries refer
 * to it. Each note names its writer and its first number, so several writers' notes may interleave,
 * and losing a note loses only what it defined.
 *
 * Every address has an owner: a binary, or for JIT code a pid. Notes can arrive before earlier
 * records, so they never refer to a process's mappings, and JIT addresses carry a time.
 */
#pragma once

#include "base/hash.h"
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
	/* Entries that take no number. */
	ENTRY_ADDRESS,
	ENTRY_RETURN_ADDRESS,
	ENTRY_REASON,
	/* These come after ENTRY_END, where the first release stops reading. */
	ENTRY_ALIAS,
	ENTRY_START_LINE,
};

/* Tells apart the binaries of one path. For the kernel, its load address serves. */
static inline uint64_t embed_inode(const struct binary *binary)
{
	return binary->kind == BINARY_KERNEL && binary->anchor_address ? binary->anchor_address
								       : binary->inode;
}

/*
 * A hash of a path, by pointer, and of a build id if there is one. A build system can put thousands
 * of binaries at one path, so the path alone would not do as a key.
 */
static inline uint64_t embed_key(const char *path, const struct build_id *id)
{
	return id && id->size ? hash_seeded(span_of(id->bytes, sizeof(id->bytes)), (uintptr_t)path)
			      : (uintptr_t)path;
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

/* What one stream's notes have said so far. */
struct embed_reader;

/* Called for each new address of a binary, with each embed_key() that the binary may have. */
typedef void embed_listener(void *context, uint64_t key, uint64_t address, bool is_return);

enum embed_answer {
	NOT_EMBEDDED,
	OWNER_EMBEDDED, /* but not this address; the result has at most a reason */
	ADDRESS_EMBEDDED,
};

/* Strings go into `strings`, and last as long as that. */
struct embed_reader *embed_reader_create(struct intern *strings, embed_listener *listener,
					 void *context);
void embed_reader_destroy(struct embed_reader *reader);
/* Takes a note's contents. `input` names the stream in messages. */
void embed_read(struct embed_reader *reader, struct span contents, const char *input);
enum embed_answer embed_find(struct embed_reader *reader, const struct lookup_key *key,
			     struct lookup_result *result);
/* No process has the pid at `time`. Frees its names, unless those of a later one have come. */
void embed_forget_process(struct embed_reader *reader, int32_t pid, uint64_t time);
