#include "base/diag.h"
#include "sym/embed/reader_private.h"

/* A definition is stored as a pointer, with its kind in the low bits. */
enum definition_kind {
	IS_STRING,
	IS_OWNER,
	IS_SCOPE,
	KIND_MASK = 3
};

struct note_parser {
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
		map_free(&(*owner)->addresses[0]);
		map_free(&(*owner)->addresses[1]);
	}
	vector_free(&reader->owners);
	map_free(&reader->writers);
	for (unsigned index = 0; index < OWNER_INDEXES; index++)
		map_free(&reader->binaries[index]);
	map_free(&reader->processes);
	arena_free(&reader->storage);
	free(reader);
}

static void define(struct note_parser *parser, enum definition_kind kind, const void *value)
{
	if (!parser->dangling && !parser->bytes.failed)
		map_put_number(parser->definitions, parser->next_number, (uintptr_t)value | kind);
	parser->next_number++;
}

/* The number 0 means "none", which only a string may be. */
static void *read_reference(struct note_parser *parser, enum definition_kind kind)
{
	uint64_t number = cursor_varint(&parser->bytes);
	uint64_t found = map_get_number(parser->definitions, number);

	if (!number && kind == IS_STRING)
		return NULL;
	if (!number || number >= parser->next_number || (found && (found & KIND_MASK) != kind)) {
		cursor_fail(&parser->bytes);
		found = 0;
	}
	parser->dangling |= !found;
	return (void *)(uintptr_t)(found & ~(uint64_t)KIND_MASK);
}

static struct source_line read_source(struct note_parser *parser)
{
	const char *file = read_reference(parser, IS_STRING);

	return (struct source_line){.file = file, .line = (uint32_t)cursor_varint(&parser->bytes)};
}

static bool is_valid(const struct note_parser *parser)
{
	return !parser->dangling && !parser->bytes.failed;
}

static void read_string(struct note_parser *parser)
{
	struct intern *strings = parser->reader->strings;
	uint32_t number = intern_add(strings, name_span(cursor_string(&parser->bytes)));

	define(parser, IS_STRING, intern_text(strings, number));
}

static struct embedded_owner *add_owner(struct embed_reader *reader,
					const struct embedded_owner *value)
{
	struct embedded_owner *owner = arena_new(&reader->storage, struct embedded_owner);

	*owner = *value;
	vector_push(&reader->owners, owner);
	return owner;
}

static bool is_same_owner(const struct embedded_owner *a, const struct embedded_owner *b)
{
	return a->path == b->path && a->major == b->major && a->minor == b->minor &&
	       a->inode == b->inode && a->generation == b->generation &&
	       memcmp(&a->id, &b->id, sizeof(a->id)) == 0;
}

static struct embedded_owner *binary_owner(struct embed_reader *reader,
					   const struct embedded_owner *parsed)
{
	const bool is_listed[OWNER_INDEXES] = {parsed->inode, parsed->id.size, !parsed->inode};
	enum owner_index best = parsed->id.size ? BY_ID : parsed->inode ? BY_INODE : BY_PATH;
	struct embedded_owner *owner = map_get(
		&reader->binaries[best], owner_key(best, parsed->path, parsed->inode, &parsed->id));

	while (owner && !is_same_owner(owner, parsed))
		owner = owner->same_key[best];
	if (owner)
		return owner;
	owner = add_owner(reader, parsed);
	for (enum owner_index index = 0; index < OWNER_INDEXES; index++) {
		uint64_t key = owner_key(index, owner->path, owner->inode, &owner->id);

		if (!is_listed[index])
			continue;
		owner->same_key[index] = map_get(&reader->binaries[index], key);
		map_put(&reader->binaries[index], key, owner);
	}
	return owner;
}

static void read_file(struct note_parser *parser)
{
	struct embed_reader *reader = parser->reader;
	struct embedded_owner parsed = {.path = read_reference(parser, IS_STRING)};

	parsed.major = cursor_varint(&parser->bytes);
	parsed.minor = cursor_varint(&parser->bytes);
	parsed.inode = cursor_varint(&parser->bytes);
	parsed.generation = cursor_varint(&parser->bytes);
	parsed.id = build_id_of(cursor_bytes(&parser->bytes, cursor_varint(&parser->bytes)));
	parsed.is_embedded = true;
	if (!parsed.path && !parser->dangling)
		cursor_fail(&parser->bytes);
	define(parser, IS_OWNER, is_valid(parser) ? binary_owner(reader, &parsed) : NULL);
}

static void read_process(struct note_parser *parser)
{
	uint32_t pid = (uint32_t)cursor_varint(&parser->bytes);
	struct embedded_owner *owner = map_get(&parser->reader->processes, pid);

	if (!owner) {
		owner = add_owner(parser->reader, &(struct embedded_owner){0});
		map_put(&parser->reader->processes, pid, owner);
	}
	define(parser, IS_OWNER, owner);
}

static void read_function(struct note_parser *parser)
{
	struct embedded_scope *function =
		arena_new(&parser->reader->storage, struct embedded_scope);

	function->owner = read_reference(parser, IS_OWNER);
	function->name = read_reference(parser, IS_STRING);
	function->start = cursor_varint(&parser->bytes);
	function->size = cursor_varint(&parser->bytes);
	if (function->name)
		function->binding = (uint8_t)cursor_varint(&parser->bytes);
	else
		function->fde_start = cursor_varint(&parser->bytes);
	define(parser, IS_SCOPE, function);
}

static void read_call(struct note_parser *parser)
{
	struct embedded_scope *call = arena_new(&parser->reader->storage, struct embedded_scope);
	const struct embedded_scope *caller = read_reference(parser, IS_SCOPE);

	call->name = read_reference(parser, IS_STRING);
	call->call = read_source(parser);
	if (caller && is_valid(parser)) {
		call->caller = caller;
		call->owner = caller->owner;
		call->start = caller->start;
		call->depth = caller->depth + 1;
		if (!call->name || call->depth > DEEPEST_INLINING)
			cursor_fail(&parser->bytes);
	}
	define(parser, IS_SCOPE, call);
}

static bool is_unknown(const struct embedded_address *entry)
{
	return !entry->scope->name && !entry->source.file;
}

static void mark_embedded(struct embedded_owner *owner, uint64_t time)
{
	owner->is_embedded = true;
	owner->latest = max_u64(owner->latest, time);
}

/* A binary's address keeps the first name that it gets. A JIT address keeps all, newest first. */
static void add_address(struct embed_reader *reader, const struct embedded_address *parsed,
			uint64_t address, bool is_return)
{
	struct embedded_owner *owner = parsed->scope->owner;
	struct embedded_address *first = map_get(&owner->addresses[is_return], address),
				**link = &first;

	if (owner->path && first && (!is_unknown(first) || is_unknown(parsed)))
		return;

	struct embedded_address *entry = arena_new(&reader->storage, struct embedded_address);

	while (!owner->path && *link && (*link)->time > parsed->time)
		link = &(*link)->earlier;
	*entry = *parsed;
	entry->earlier = *link;
	*link = entry;
	map_put(&owner->addresses[is_return], address, first);
	mark_embedded(owner, parsed->time);
	if (owner->path)
		reader->listener(reader->context, embed_key(owner->path, NULL), address, is_return);
	if (owner->id.size)
		reader->listener(reader->context, embed_key(owner->path, &owner->id), address,
				 is_return);
}

static void read_address(struct note_parser *parser, bool is_return)
{
	struct embedded_address entry = {.scope = read_reference(parser, IS_SCOPE)};
	uint64_t offset = cursor_varint(&parser->bytes);

	entry.source = read_source(parser);
	entry.time = cursor_varint(&parser->bytes);
	if (entry.scope && is_valid(parser))
		add_address(parser->reader, &entry, entry.scope->start + offset, is_return);
}

static void read_reason(struct note_parser *parser)
{
	struct embedded_owner *owner = read_reference(parser, IS_OWNER);
	const char *reason = read_reference(parser, IS_STRING);
	uint64_t time = cursor_varint(&parser->bytes);

	if (!owner || !is_valid(parser))
		return;
	if (!owner->reason)
		owner->reason = reason;
	mark_embedded(owner, time);
}

static void read_alias(struct note_parser *parser)
{
	struct embedded_scope *function = read_reference(parser, IS_SCOPE);
	const char *name = read_reference(parser, IS_STRING);

	if (!function || !name)
		return;
	if (!function->aliases)
		function->aliases = arena_new(&parser->reader->storage, struct aliases);
	aliases_add(function->aliases, name);
}

static void read_start_line(struct note_parser *parser)
{
	struct embedded_scope *scope = read_reference(parser, IS_SCOPE);
	uint32_t line = (uint32_t)cursor_varint(&parser->bytes);

	if (scope)
		scope->start_line = line;
}

/* A later release may add other kinds here. */
static void read_details(struct note_parser *parser)
{
	cursor_skip(&parser->bytes, min_u64(cursor_left(&parser->bytes), 1));
	while (cursor_left(&parser->bytes)) {
		unsigned kind = cursor_u8(&parser->bytes);

		if (kind == ENTRY_ALIAS)
			read_alias(parser);
		else if (kind == ENTRY_START_LINE)
			read_start_line(parser);
		else
			break;
	}
}

static void read_entry(struct note_parser *parser, enum embed_entry kind)
{
	switch (kind) {
	case ENTRY_STRING:
		return read_string(parser);
	case ENTRY_FILE:
		return read_file(parser);
	case ENTRY_PROCESS:
		return read_process(parser);
	case ENTRY_FUNCTION:
		return read_function(parser);
	case ENTRY_CALL:
		return read_call(parser);
	case ENTRY_ADDRESS:
	case ENTRY_RETURN_ADDRESS:
		return read_address(parser, kind == ENTRY_RETURN_ADDRESS);
	case ENTRY_REASON:
		return read_reason(parser);
	default:
		cursor_fail(&parser->bytes);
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

static bool is_first_warning(struct embed_reader *reader)
{
	bool first = !reader->warned;

	reader->warned = true;
	return first;
}

void embed_read(struct embed_reader *reader, struct span contents, const char *input)
{
	struct note_parser parser = {.reader = reader, .bytes = cursor_over(contents)};
	unsigned version = cursor_u8(&parser.bytes);
	bool lost = false;

	if (version > EMBED_VERSION) {
		if (is_first_warning(reader))
			diag_warn(
				"%s: skipped embedded names in format %u; read it with a newer perfpipe",
				input, version);
		return;
	}
	if (!version)
		cursor_fail(&parser.bytes);
	parser.definitions = definitions_of(reader, cursor_u64(&parser.bytes));
	parser.next_number = cursor_varint(&parser.bytes);
	while (cursor_left(&parser.bytes) && *parser.bytes.at != ENTRY_END) {
		parser.dangling = false;
		read_entry(&parser, cursor_u8(&parser.bytes));
		lost |= parser.dangling;
	}
	read_details(&parser);
	if (parser.bytes.failed && (is_first_warning(reader) || diag_status() == STATUS_OK))
		diag_damage("%s: some embedded names are damaged", input);
	else if (lost && is_first_warning(reader))
		diag_warn("%s: some embedded names are lost with an earlier part of the stream",
			  input);
}
