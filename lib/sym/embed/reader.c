#include "base/diag.h"
#include "sym/embed/reader_private.h"

/* A definition's kind rides in the low bits of its pointer. */
enum definition_kind {
	IS_STRING,
	IS_OWNER,
	IS_SCOPE,
	KIND_MASK = 3
};

/* One note being read. */
struct note {
	struct embed_reader *reader;
	struct cursor bytes;
	struct map *definitions;
	uint64_t next_number;
	bool dangling; /* the current entry refers to something that was lost */
};

struct embed_reader *embed_reader_create(struct intern *strings, embed_listener *listener,
					 void *context)
{
	struct embed_reader *reader = memory_new(struct embed_reader);

	reader->strings = strings;
	reader->listener = listener;
	reader->context = context;
	return reader;
}

void embed_reader_destroy(struct embed_reader *reader)
{
	if (!reader)
		return;
	map_for_each(slot, &reader->writers)
		map_free(map_slot_pointer(slot));
	vector_for_each(owner, &reader->owners) {
		map_free(&(*owner)->facts[0]);
		map_free(&(*owner)->facts[1]);
	}
	vector_free(&reader->owners);
	map_free(&reader->writers);
	map_free(&reader->binaries);
	map_free(&reader->processes);
	arena_free(&reader->storage);
	free(reader);
}

static void define(struct note *note, enum definition_kind kind, const void *value)
{
	if (!note->dangling && !note->bytes.failed)
		map_put_number(note->definitions, note->next_number, (uintptr_t)value | kind);
	note->next_number++;
}

/* Only a string may be 0, for none. */
static void *read_reference(struct note *note, enum definition_kind kind)
{
	uint64_t number = cursor_varint(&note->bytes);
	uint64_t found = map_get_number(note->definitions, number);

	if (!number && kind == IS_STRING)
		return NULL;
	if (!number || number >= note->next_number || (found && (found & KIND_MASK) != kind)) {
		cursor_fail(&note->bytes);
		found = 0;
	}
	note->dangling |= !found;
	return (void *)(uintptr_t)(found & ~(uint64_t)KIND_MASK);
}

static struct source_line read_source(struct note *note)
{
	const char *file = read_reference(note, IS_STRING);

	return (struct source_line){file, (uint32_t)cursor_varint(&note->bytes)};
}

static bool is_sound(const struct note *note)
{
	return !note->dangling && !note->bytes.failed;
}

static void read_string(struct note *note)
{
	struct intern *strings = note->reader->strings;
	uint32_t number = intern_add(strings, name_span(cursor_string(&note->bytes)));

	define(note, IS_STRING, intern_text(strings, number));
}

static struct owner *add_owner(struct embed_reader *reader, const struct owner *value)
{
	struct owner *owner = arena_new(&reader->storage, struct owner);

	*owner = *value;
	vector_push(&reader->owners, owner);
	return owner;
}

static bool is_same_owner(const struct owner *a, const struct owner *b)
{
	return a->major == b->major && a->minor == b->minor && a->inode == b->inode &&
	       a->generation == b->generation && memcmp(&a->id, &b->id, sizeof(a->id)) == 0;
}

static void read_file(struct note *note)
{
	struct embed_reader *reader = note->reader;
	struct owner read = {.path = read_reference(note, IS_STRING)};

	read.major = cursor_varint(&note->bytes);
	read.minor = cursor_varint(&note->bytes);
	read.inode = cursor_varint(&note->bytes);
	read.generation = cursor_varint(&note->bytes);
	read.id = build_id_of(cursor_bytes(&note->bytes, cursor_varint(&note->bytes)));
	read.same_path = map_get(&reader->binaries, (uintptr_t)read.path);
	read.covered = true;
	if (!read.path && !note->dangling)
		cursor_fail(&note->bytes);

	struct owner *owner = read.same_path;

	while (owner && !is_same_owner(owner, &read))
		owner = owner->same_path;
	if (!owner && is_sound(note)) {
		owner = add_owner(reader, &read);
		map_put(&reader->binaries, (uintptr_t)read.path, owner);
	}
	define(note, IS_OWNER, owner);
}

static void read_process(struct note *note)
{
	uint32_t pid = (uint32_t)cursor_varint(&note->bytes);
	struct owner *owner = map_get(&note->reader->processes, pid);

	if (!owner) {
		owner = add_owner(note->reader, &(struct owner){0});
		map_put(&note->reader->processes, pid, owner);
	}
	define(note, IS_OWNER, owner);
}

static void read_function(struct note *note)
{
	struct scope *function = arena_new(&note->reader->storage, struct scope);

	function->owner = read_reference(note, IS_OWNER);
	function->name = read_reference(note, IS_STRING);
	function->start = cursor_varint(&note->bytes);
	function->size = cursor_varint(&note->bytes);
	function->binding = (uint8_t)cursor_varint(&note->bytes);
	define(note, IS_SCOPE, function);
}

static void read_call(struct note *note)
{
	struct scope *call = arena_new(&note->reader->storage, struct scope);
	const struct scope *caller = read_reference(note, IS_SCOPE);

	call->name = read_reference(note, IS_STRING);
	call->call = read_source(note);
	if (caller && is_sound(note)) {
		call->caller = caller;
		call->owner = caller->owner;
		call->start = caller->start;
		call->depth = caller->depth + 1;
		if (!call->name || call->depth > DEEPEST_INLINING)
			cursor_fail(&note->bytes);
	}
	define(note, IS_SCOPE, call);
}

static bool says_nothing(const struct fact *fact)
{
	return !fact->scope->name && !fact->source.file;
}

static void note_time(struct owner *owner, uint64_t time)
{
	owner->covered = true;
	owner->latest = max_u64(owner->latest, time);
}

/* Of a binary's address the first thing said stands. A process's facts are kept newest first. */
static void add_fact(struct embed_reader *reader, const struct fact *read, uint64_t address,
		     bool is_return)
{
	struct owner *owner = read->scope->owner;
	struct fact *first = map_get(&owner->facts[is_return], address), **link = &first;

	if (owner->path && first && (!says_nothing(first) || says_nothing(read)))
		return;

	struct fact *fact = arena_new(&reader->storage, struct fact);

	while (!owner->path && *link && (*link)->time > read->time)
		link = &(*link)->earlier;
	*fact = *read;
	fact->earlier = *link;
	*link = fact;
	map_put(&owner->facts[is_return], address, first);
	note_time(owner, read->time);
	if (owner->path)
		reader->listener(reader->context, owner->path, address, is_return);
}

static void read_address(struct note *note, bool is_return)
{
	struct fact fact = {.scope = read_reference(note, IS_SCOPE)};
	uint64_t offset = cursor_varint(&note->bytes);

	fact.source = read_source(note);
	fact.time = cursor_varint(&note->bytes);
	if (fact.scope && is_sound(note))
		add_fact(note->reader, &fact, fact.scope->start + offset, is_return);
}

static void read_reason(struct note *note)
{
	struct owner *owner = read_reference(note, IS_OWNER);
	const char *reason = read_reference(note, IS_STRING);
	uint64_t time = cursor_varint(&note->bytes);

	if (!owner || !is_sound(note))
		return;
	if (!owner->reason)
		owner->reason = reason;
	note_time(owner, time);
}

static void read_entry(struct note *note, enum embed_entry kind)
{
	switch (kind) {
	case ENTRY_STRING:
		return read_string(note);
	case ENTRY_FILE:
		return read_file(note);
	case ENTRY_PROCESS:
		return read_process(note);
	case ENTRY_FUNCTION:
		return read_function(note);
	case ENTRY_CALL:
		return read_call(note);
	case ENTRY_ADDRESS:
	case ENTRY_RETURN_ADDRESS:
		return read_address(note, kind == ENTRY_RETURN_ADDRESS);
	case ENTRY_REASON:
		return read_reason(note);
	default:
		cursor_fail(&note->bytes);
	}
}

static struct map *definitions_of(struct embed_reader *reader, uint64_t writer)
{
	struct map *definitions = map_get(&reader->writers, writer);

	if (!definitions) {
		definitions = arena_new(&reader->storage, struct map);
		map_put(&reader->writers, writer, definitions);
	}
	return definitions;
}

static bool is_first_complaint(struct embed_reader *reader)
{
	bool first = !reader->complained;

	reader->complained = true;
	return first;
}

void embed_read(struct embed_reader *reader, struct span contents, const char *input)
{
	struct note note = {.reader = reader, .bytes = cursor_over(contents)};
	unsigned version = cursor_u8(&note.bytes);
	bool lost = false;

	if (version > EMBED_VERSION) {
		if (is_first_complaint(reader))
			diag_warn(
				"%s: skipped embedded names in format %u; read it with a newer perfpipe",
				input, version);
		return;
	}
	if (!version)
		cursor_fail(&note.bytes);
	note.definitions = definitions_of(reader, cursor_u64(&note.bytes));
	note.next_number = cursor_varint(&note.bytes);
	while (cursor_left(&note.bytes) && *note.bytes.at != ENTRY_END) {
		note.dangling = false;
		read_entry(&note, cursor_u8(&note.bytes));
		lost |= note.dangling;
	}
	if (note.bytes.failed && (is_first_complaint(reader) || diag_status() == STATUS_OK))
		diag_damage("%s: some embedded names are damaged", input);
	else if (lost && is_first_complaint(reader))
		diag_warn("%s: some embedded names are lost with an earlier part of the stream",
			  input);
}
