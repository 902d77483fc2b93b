#include <sys/random.h>
#include <unistd.h>

#include "base/io.h"
#include "stream/encode.h"
#include "sym/embed/embed.h"

struct embed_writer {
	struct buffer *out;
	uint8_t id[8];
	struct intern definitions; /* their bytes; each has its index plus one as its number */
	struct map strings;        /* their numbers, by pointer */
	struct buffer entry, note;
	struct buffer details; /* the entries that follow the note's ENTRY_END */
};

struct embed_writer *embed_writer_create(struct buffer *out)
{
	struct embed_writer *writer = memory_new(struct embed_writer);

	writer->out = out;
	store_u64(writer->id, monotonic_ns() ^ (uint64_t)getpid() << 40);
	(void)!getrandom(writer->id, sizeof(writer->id), GRND_NONBLOCK);
	return writer;
}

void embed_writer_destroy(struct embed_writer *writer)
{
	if (!writer)
		return;
	intern_free(&writer->definitions);
	map_free(&writer->strings);
	buffer_free(&writer->entry);
	buffer_free(&writer->note);
	buffer_free(&writer->details);
	free(writer);
}

void embed_flush(struct embed_writer *writer)
{
	if (writer->details.size) {
		buffer_put_byte(&writer->note, ENTRY_END);
		buffer_put_span(&writer->note, buffer_span(&writer->details));
	}
	if (writer->note.size)
		encode_note(writer->out, NOTE_SYMBOLS, buffer_span(&writer->note));
	writer->note.size = writer->details.size = 0;
}

static void begin_entry(struct embed_writer *writer, enum embed_entry kind, const uint64_t *fields,
			size_t count)
{
	writer->entry.size = 0;
	buffer_put_byte(&writer->entry, kind);
	for (size_t i = 0; i < count; i++)
		buffer_put_varint(&writer->entry, fields[i]);
}

static void append_entry(struct embed_writer *writer, uint64_t next_number)
{
	if (writer->note.size + writer->details.size + writer->entry.size >= NOTE_MAX_SIZE)
		embed_flush(writer);
	if (!writer->note.size) {
		buffer_put_byte(&writer->note, EMBED_VERSION);
		buffer_put(&writer->note, writer->id, sizeof(writer->id));
		buffer_put_varint(&writer->note, next_number);
	}
	buffer_put_span(*writer->entry.data < ENTRY_ALIAS ? &writer->note : &writer->details,
			buffer_span(&writer->entry));
}

/* The number of the definition that was just built, which is written if it is new. */
static uint64_t define(struct embed_writer *writer)
{
	size_t known = writer->definitions.keys.count;
	uint64_t number = intern_add(&writer->definitions, buffer_span(&writer->entry)) + 1ULL;

	if (number > known)
		append_entry(writer, number);
	return number;
}

static uint64_t define_text(struct embed_writer *writer, const char *text)
{
	begin_entry(writer, ENTRY_STRING, NULL, 0);
	buffer_put_span(&writer->entry, name_span(text));
	buffer_put_byte(&writer->entry, 0);
	return define(writer);
}

/* For a string that outlasts the writer, or NULL. */
static uint64_t define_name(struct embed_writer *writer, const char *name)
{
	uint64_t number = name ? map_get_number(&writer->strings, (uintptr_t)name) : 0;

	if (name && !number) {
		number = define_text(writer, name);
		map_put_number(&writer->strings, (uintptr_t)name, number);
	}
	return number;
}

static uint64_t define_owner(struct embed_writer *writer, const struct lookup_key *key)
{
	const struct binary *binary = key->binary;

	if (!binary) {
		begin_entry(writer, ENTRY_PROCESS, &(uint64_t){(uint32_t)key->pid}, 1);
		return define(writer);
	}

	uint64_t fields[] = {define_text(writer, binary->path),
			     binary->major,
			     binary->minor,
			     embed_inode(binary),
			     binary->generation,
			     binary->build_id.size};

	begin_entry(writer, ENTRY_FILE, fields, ARRAY_SIZE(fields));
	buffer_put(&writer->entry, binary->build_id.bytes, binary->build_id.size);
	return define(writer);
}

static void put_entry(struct embed_writer *writer, enum embed_entry kind, const uint64_t *fields,
		      size_t count)
{
	begin_entry(writer, kind, fields, count);
	append_entry(writer, writer->definitions.keys.count + 1);
}

/* As define(), for a function or an inlined call. Its details are written once, with it. */
static uint64_t define_scope(struct embed_writer *writer, uint32_t start_line,
			     const struct aliases *aliases)
{
	size_t known = writer->definitions.keys.count;
	uint64_t scope = define(writer);

	if (scope <= known)
		return scope;
	if (start_line)
		put_entry(writer, ENTRY_START_LINE, (uint64_t[]){scope, start_line}, 2);
	for (size_t i = 0; aliases && i < aliases->count; i++)
		put_entry(writer, ENTRY_ALIAS,
			  (uint64_t[]){scope, define_name(writer, aliases->names[i])}, 2);
	return scope;
}

static uint64_t define_function(struct embed_writer *writer, const struct lookup_key *key,
				const struct lookup_result *result, uint64_t start)
{
	uint64_t owner = define_owner(writer, key);
	uint64_t fields[] = {owner, define_name(writer, result->symbol), start, result->size,
			     result->symbol ? result->binding : result->fde_start};

	begin_entry(writer, ENTRY_FUNCTION, fields, ARRAY_SIZE(fields));
	return define_scope(writer, result->symbol ? result->source.start_line : 0,
			    &result->aliases);
}

static uint64_t define_call(struct embed_writer *writer, uint64_t caller,
			    const struct inline_frame *callee, struct source_line source)
{
	uint64_t name = define_name(writer, callee->function);
	uint64_t fields[] = {caller, name, define_name(writer, source.file), source.line};

	begin_entry(writer, ENTRY_CALL, fields, ARRAY_SIZE(fields));
	return define_scope(writer, callee->source.start_line, NULL);
}

void embed_put_names(struct embed_writer *writer, const struct lookup_key *key,
		     const struct lookup_result *result)
{
	uint64_t start = result->symbol || result->fde_start ? key->address - result->offset : 0;
	uint64_t scope = define_function(writer, key, result, start);
	struct source_line source = result->source;

	for (uint32_t i = result->inline_count; i-- > 0;) {
		scope = define_call(writer, scope, &result->inlines[i], source);
		source = result->inlines[i].source;
	}

	uint64_t fields[] = {scope, key->address - start, define_name(writer, source.file),
			     source.line, key->time};

	put_entry(writer, key->is_return ? ENTRY_RETURN_ADDRESS : ENTRY_ADDRESS, fields,
		  ARRAY_SIZE(fields));
}

void embed_put_reason(struct embed_writer *writer, const struct lookup_key *key, const char *reason)
{
	uint64_t owner = define_owner(writer, key);
	uint64_t fields[] = {owner, define_name(writer, reason), key->time};

	put_entry(writer, ENTRY_REASON, fields, ARRAY_SIZE(fields));
}
