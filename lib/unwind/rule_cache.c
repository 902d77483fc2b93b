#include "unwind/rule_cache.h"

#include "base/hash.h"
#include "base/intern.h"
#include "stream/encode.h"
#include "unwind/cfi.h"

#define NOTE_VERSION 1
#define RECENT_BITS 11
#define RULE_MAX_SIZE (8 * KIB) /* more than the longest that cfi_compile() makes */
#define ENTRY_MAX_SIZE (RULE_MAX_SIZE + 32)

/* The rules of one binary. */
struct chapter {
	uint64_t key;
	struct map rules;    /* by file offset */
	struct map embedded; /* the offsets whose rules have gone out in notes */
};

struct recent_rule {
	uint64_t address, space_version;
	const struct rule *rule;
};

struct rulebook {
	struct recent_rule recent[1 << RECENT_BITS];
	bool has_recent;
	struct resolver *resolver;
	VECTOR(struct cfi) objects; /* by object index */
	struct buffer scratch;

	struct map chapters;                /* by key */
	VECTOR(struct chapter *) by_binary; /* by binary index */
	struct intern encodings;
	VECTOR(const struct rule *) decoded; /* by encoding; NULL if malformed */
	struct arena arena;

	struct buffer *notes;
	struct buffer open_note;
};

struct rulebook *rulebook_create(struct resolver *resolver)
{
	struct rulebook *book = memory_new(struct rulebook);

	book->resolver = resolver;
	return book;
}

void rulebook_begin_stream(struct rulebook *book)
{
	map_for_each(slot, &book->chapters) {
		struct chapter *chapter = map_slot_pointer(slot);

		map_free(&chapter->rules);
		map_free(&chapter->embedded);
	}
	map_free(&book->chapters);
	vector_free(&book->by_binary);
	intern_free(&book->encodings);
	vector_free(&book->decoded);
	arena_free(&book->arena);
}

void rulebook_destroy(struct rulebook *book)
{
	rulebook_begin_stream(book);
	vector_for_each(cfi, &book->objects)
		cfi_free(cfi);
	vector_free(&book->objects);
	buffer_free(&book->scratch);
	buffer_free(&book->open_note);
	free(book);
}

static struct chapter *chapter_by_key(struct rulebook *book, uint64_t key)
{
	struct chapter *chapter = map_get(&book->chapters, key);

	if (!chapter) {
		chapter = arena_new(&book->arena, struct chapter);
		chapter->key = key;
		map_put(&book->chapters, key, chapter);
	}
	return chapter;
}

/* Made only of what the mapping record says, so that a BUILD_ID record cannot change it. */
static uint64_t binary_key(const struct binary *binary, struct buffer *scratch)
{
	scratch->size = 0;
	buffer_put(scratch, binary->path, strlen(binary->path) + 1);
	if (binary->id_from_mapping) {
		buffer_put(scratch, binary->build_id.bytes, binary->build_id.size);
	} else {
		buffer_put_varint(scratch, binary->major);
		buffer_put_varint(scratch, binary->minor);
		buffer_put_varint(scratch, binary->inode);
		buffer_put_varint(scratch, binary->generation);
	}
	return hash_bytes(buffer_span(scratch));
}

static struct chapter *chapter_of(struct rulebook *book, const struct binary *binary)
{
	vector_extend(&book->by_binary, binary->index + 1);

	struct chapter **chapter = &book->by_binary.items[binary->index];

	if (unlikely(!*chapter))
		*chapter = chapter_by_key(book, binary_key(binary, &book->scratch));
	return *chapter;
}

static const struct rule *shared_rule(struct rulebook *book, struct span bytes)
{
	uint32_t number = intern_add(&book->encodings, bytes);

	if (number == book->decoded.count)
		vector_push(&book->decoded,
			    rule_decode(book->encodings.keys.items[number], &book->arena));
	return book->decoded.items[number];
}

static const struct rule *compile(struct rulebook *book, const struct arch *arch,
				  struct object *object, uint64_t offset)
{
	uint32_t index = object_index(object);

	vector_extend(&book->objects, index + 1);
	book->scratch.size = 0;
	cfi_compile(&book->objects.items[index], object, arch, offset, &book->scratch);
	return shared_rule(book, buffer_span(&book->scratch));
}

static void embed(struct rulebook *book, struct chapter *chapter, uint64_t offset,
		  const struct rule *rule)
{
	struct buffer *note = &book->open_note;

	map_put_number(&chapter->embedded, offset, 1);
	if (note->size + ENTRY_MAX_SIZE > NOTE_MAX_SIZE)
		rulebook_embed_flush(book);
	if (!note->size)
		buffer_put_byte(note, NOTE_VERSION);
	buffer_put_varint(note, rule->bytes.size);
	buffer_put_span(note, rule->bytes);
	buffer_put_varint(note, chapter->key);
	buffer_put_varint(note, offset);
}

static struct recent_rule *recent_slot(struct rulebook *book, uint64_t address)
{
	return &book->recent[address * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_BITS)];
}

static void forget_recent(struct rulebook *book)
{
	if (book->has_recent)
		memset(book->recent, 0, sizeof(book->recent));
	book->has_recent = false;
}

const struct rule *rulebook_recall(struct rulebook *book, const struct process *process,
				   uint64_t address)
{
	const struct recent_rule *slot = recent_slot(book, address);

	return slot->address == address && slot->space_version == process->space.version
		       ? slot->rule
		       : NULL;
}

const struct rule *rulebook_find(struct rulebook *book, const struct arch *arch,
				 const struct process *process, const struct mapping *mapping,
				 uint64_t address)
{
	if (mapping->binary->kind == BINARY_ANONYMOUS)
		return NULL;

	struct chapter *chapter = chapter_of(book, mapping->binary);
	uint64_t offset = address - mapping->start + mapping->offset;
	const struct rule *rule = map_get(&chapter->rules, offset);

	if (unlikely(!rule)) {
		struct object *object = resolver_object(book->resolver, process, mapping);

		if (!object || !(rule = compile(book, arch, object, offset)))
			return NULL;
		map_put(&chapter->rules, offset, rule);
	}
	if (book->notes && !map_get_number(&chapter->embedded, offset))
		embed(book, chapter, offset, rule);
	*recent_slot(book, address) = (struct recent_rule){address, process->space.version, rule};
	book->has_recent = true;
	return rule;
}

bool rulebook_learn(struct rulebook *book, struct span note)
{
	struct cursor cursor = cursor_over(note);
	uint64_t size;

	forget_recent(book);
	if (cursor_u8(&cursor) != NOTE_VERSION)
		return false;
	while (cursor_left(&cursor) && (size = cursor_varint(&cursor))) {
		struct span bytes = cursor_bytes(&cursor, size);
		uint64_t key = cursor_varint(&cursor), offset = cursor_varint(&cursor);
		const struct rule *rule;

		if (cursor.failed || size > RULE_MAX_SIZE || !(rule = shared_rule(book, bytes)))
			return false;
		map_put(&chapter_by_key(book, key)->rules, offset, rule);
	}
	return !cursor.failed;
}

void rulebook_embed_into(struct rulebook *book, struct buffer *notes)
{
	map_for_each(slot, &book->chapters) {
		struct chapter *chapter = map_slot_pointer(slot);

		map_free(&chapter->embedded);
	}
	forget_recent(book);
	book->open_note.size = 0;
	book->notes = notes;
}

void rulebook_embed_flush(struct rulebook *book)
{
	if (book->open_note.size)
		build_note(book->notes, NOTE_UNWIND, buffer_span(&book->open_note));
	book->open_note.size = 0;
}
