#include "unwind/rule_cache.h"

#include "base/hash.h"
#include "stream/encode.h"
#include "unwind/cfi.h"

#define NOTE_VERSION 1
#define RULE_MAX_SIZE (8 * KIB) /* more than the longest that cfi_compile() makes */
#define ENTRY_MAX_SIZE (RULE_MAX_SIZE + 32)

/* The rules of one binary. */
struct binary_rules {
	uint64_t key;
	struct map rules;    /* by file offset */
	struct map embedded; /* the offsets whose rules have gone out in notes */
};

struct rule_cache {
	struct recent_rule recent[1 << RECENT_RULE_BITS];
	bool has_recent;
	struct map jit_rules; /* by place: the rule, or `no_jit_rule` */
	struct resolver *resolver;
	VECTOR(struct cfi) objects; /* by object index */
	struct buffer scratch;

	struct map by_key;                       /* of struct binary_rules, by binary_key() */
	VECTOR(struct binary_rules *) by_binary; /* by binary index */
	struct intern encodings;
	VECTOR(const struct rule *) decoded; /* by encoding; NULL if malformed */
	struct arena arena;

	struct buffer *notes;
	struct buffer open_note;
};

static const struct rule no_jit_rule;

struct rule_cache *rule_cache_create(struct resolver *resolver)
{
	struct rule_cache *cache = memory_new(struct rule_cache);

	cache->resolver = resolver;
	return cache;
}

void rule_cache_begin_stream(struct rule_cache *cache)
{
	map_for_each(slot, &cache->by_key) {
		struct binary_rules *table = map_slot_pointer(slot);

		map_free(&table->rules);
		map_free(&table->embedded);
	}
	map_free(&cache->jit_rules);
	map_free(&cache->by_key);
	vector_free(&cache->by_binary);
	intern_free(&cache->encodings);
	vector_free(&cache->decoded);
	arena_free(&cache->arena);
}

void rule_cache_destroy(struct rule_cache *cache)
{
	rule_cache_begin_stream(cache);
	vector_for_each(cfi, &cache->objects)
		cfi_free(cfi);
	vector_free(&cache->objects);
	buffer_free(&cache->scratch);
	buffer_free(&cache->open_note);
	free(cache);
}

static struct binary_rules *rules_by_key(struct rule_cache *cache, uint64_t key)
{
	struct binary_rules *table = map_get(&cache->by_key, key);

	if (!table) {
		table = arena_new(&cache->arena, struct binary_rules);
		table->key = key;
		map_put(&cache->by_key, key, table);
	}
	return table;
}

/* Uses only the fields of the mapping record, so that a later BUILD_ID record cannot change it. */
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

static struct binary_rules *rules_of_binary(struct rule_cache *cache, const struct binary *binary)
{
	vector_extend(&cache->by_binary, binary->index + 1);

	struct binary_rules **table = &cache->by_binary.items[binary->index];

	if (unlikely(!*table))
		*table = rules_by_key(cache, binary_key(binary, &cache->scratch));
	return *table;
}

static const struct rule *shared_rule(struct rule_cache *cache, struct span bytes)
{
	uint32_t number = intern_add(&cache->encodings, bytes);

	if (number == cache->decoded.count)
		vector_push(&cache->decoded,
			    rule_decode(cache->encodings.keys.items[number], &cache->arena));
	return cache->decoded.items[number];
}

static const struct rule *compile(struct rule_cache *cache, const struct arch *arch,
				  struct object *object, uint64_t offset)
{
	uint32_t index = object->index;

	vector_extend(&cache->objects, index + 1);
	cache->scratch.size = 0;
	cfi_compile(&cache->objects.items[index], object, arch, offset, &cache->scratch);
	return shared_rule(cache, buffer_span(&cache->scratch));
}

static void embed(struct rule_cache *cache, struct binary_rules *table, uint64_t offset,
		  const struct rule *rule)
{
	struct buffer *note = &cache->open_note;

	map_put_number(&table->embedded, offset, 1);
	if (note->size + ENTRY_MAX_SIZE > NOTE_MAX_SIZE)
		rule_cache_embed_flush(cache);
	if (!note->size)
		buffer_put_byte(note, NOTE_VERSION);
	buffer_put_varint(note, rule->bytes.size);
	buffer_put_span(note, rule->bytes);
	buffer_put_varint(note, table->key);
	buffer_put_varint(note, offset);
}

static bool is_saved_nearby(const struct cfi_location *location)
{
	return location->kind == CFI_SAVED && location->offset < 0 && location->offset >= INT16_MIN;
}

static void remember(struct rule_cache *cache, const struct arch *arch,
		     const struct process *process, uint64_t address, const struct rule *rule)
{
	const struct cfi_location *cfa = &rule->cfa, *fp = rule_saved(rule, arch->fp);
	struct recent_rule *recent = recent_rule_slot(cache->recent, address);

	*recent = (struct recent_rule){address, process->space.code_version, .rule = rule};
	cache->has_recent = true;
	if (rule->flags || cfa->kind != CFI_REGISTER || cfa->offset <= 0 ||
	    (cfa->base != arch->sp && cfa->base != arch->fp) || rule_saved(rule, arch->sp) ||
	    !is_saved_nearby(&rule->return_address) || (fp && !is_saved_nearby(fp)))
		return;
	recent->cfa_distance = (uint32_t)cfa->offset;
	recent->is_from_fp = cfa->base == arch->fp;
	recent->return_offset = (int16_t)rule->return_address.offset;
	recent->fp_offset = (int16_t)(fp ? fp->offset : 0);
}

static void forget_recent(struct rule_cache *cache)
{
	if (cache->has_recent)
		memset(cache->recent, 0, sizeof(cache->recent));
	cache->has_recent = false;
	map_free(&cache->jit_rules);
}

struct recent_rule *rule_cache_recent(struct rule_cache *cache)
{
	return cache->recent;
}

static const struct rule *compile_jit(struct rule_cache *cache, const struct arch *arch,
				      const struct process *process, const struct mapping *mapping,
				      uint64_t address, const struct place *place)
{
	uint64_t offset = place->symbol_offset;
	uint64_t key =
		hash_seeded(span_of_string(place->symbol), address - offset + place->symbol_size);
	const struct binary_rules *known = map_get(&cache->by_key, key);
	const struct rule *rule = known ? map_get(&known->rules, offset) : NULL;

	if (!rule) {
		struct span eh_frame =
			resolver_jit_eh_frame(cache->resolver, process, mapping, address);

		cache->scratch.size = 0;
		if (eh_frame.size)
			cfi_compile_jit(eh_frame, place->symbol_size, arch, offset,
					&cache->scratch);
		if (!cache->scratch.size ||
		    !(rule = shared_rule(cache, buffer_span(&cache->scratch))))
			return &no_jit_rule;
	}
	if (cache->notes)
		embed(cache, rules_by_key(cache, key), offset, rule);
	return rule;
}

/* JIT code changes without a new mapping, so its rules go by its name and are never `recent`. */
static const struct rule *find_jit(struct rule_cache *cache, const struct arch *arch,
				   const struct process *process, const struct mapping *mapping,
				   uint64_t address)
{
	const struct place *place = resolver_jit_place(cache->resolver, process, mapping, address);
	const struct rule *rule =
		place ? map_get(&cache->jit_rules, (uintptr_t)place) : &no_jit_rule;

	if (!rule) {
		rule = compile_jit(cache, arch, process, mapping, address, place);
		map_put(&cache->jit_rules, (uintptr_t)place, rule);
	}
	return rule == &no_jit_rule ? NULL : rule;
}

const struct rule *rule_cache_find(struct rule_cache *cache, const struct arch *arch,
				   const struct process *process, const struct mapping *mapping,
				   uint64_t address)
{
	if (mapping->binary->kind == BINARY_ANONYMOUS)
		return find_jit(cache, arch, process, mapping, address);

	struct binary_rules *table = rules_of_binary(cache, mapping->binary);
	uint64_t offset = address - mapping->start + mapping->offset;
	const struct rule *rule = map_get(&table->rules, offset);

	if (unlikely(!rule)) {
		struct object *object = resolver_object(cache->resolver, process, mapping);

		if (!object && binary_may_hold_jit(mapping->binary) && !(address & CFI_RETURN_SITE))
			return find_jit(cache, arch, process, mapping, address);
		if (!object || !(rule = compile(cache, arch, object, offset)))
			return NULL;
		map_put(&table->rules, offset, rule);
	}
	if (cache->notes && !map_get_number(&table->embedded, offset))
		embed(cache, table, offset, rule);
	remember(cache, arch, process, address, rule);
	return rule;
}

bool rule_cache_read_note(struct rule_cache *cache, struct span note)
{
	struct cursor cursor = cursor_over(note);
	uint64_t size;

	forget_recent(cache);
	if (cursor_u8(&cursor) != NOTE_VERSION)
		return false;
	while (cursor_left(&cursor) && (size = cursor_varint(&cursor))) {
		struct span bytes = cursor_bytes(&cursor, size);
		uint64_t key = cursor_varint(&cursor), offset = cursor_varint(&cursor);
		const struct rule *rule;

		if (cursor.failed || size > RULE_MAX_SIZE || !(rule = shared_rule(cache, bytes)))
			return false;
		map_put(&rules_by_key(cache, key)->rules, offset, rule);
	}
	return !cursor.failed;
}

void rule_cache_embed_into(struct rule_cache *cache, struct buffer *notes)
{
	map_for_each(slot, &cache->by_key) {
		struct binary_rules *table = map_slot_pointer(slot);

		map_free(&table->embedded);
	}
	forget_recent(cache);
	cache->open_note.size = 0;
	cache->notes = notes;
}

void rule_cache_embed_flush(struct rule_cache *cache)
{
	if (cache->open_note.size)
		encode_note(cache->notes, NOTE_UNWIND, buffer_span(&cache->open_note));
	cache->open_note.size = 0;
}
