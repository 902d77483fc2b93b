#include "sym/embed/reader_private.h"

/* The inode decides first, because a build id may have been assigned later, by path alone. */
static bool is_owner_of(const struct embedded_owner *owner, const struct binary *binary)
{
	if (owner->inode && embed_inode(binary))
		return owner->inode == embed_inode(binary) && owner->major == binary->major &&
		       owner->minor == binary->minor && owner->generation == binary->generation;
	if (owner->id.size && binary->build_id.size)
		return build_id_equal(&owner->id, &binary->build_id);
	return !owner->inode && !embed_inode(binary) && !binary->id_from_mapping &&
	       (!owner->id.size || !binary->same_path);
}

static void fill_result(struct embed_reader *reader, const struct embedded_address *entry,
			uint64_t address, struct lookup_result *result)
{
	const struct embedded_scope *scope = entry->scope;

	*result = (struct lookup_result){.inlines = reader->frames, .source = entry->source};
	for (; scope->caller; scope = scope->caller) {
		result->source.start_line = scope->start_line;
		reader->frames[result->inline_count++] =
			(struct inline_frame){scope->name, result->source};
		result->source = scope->call;
	}
	result->source.start_line = scope->start_line;
	if (scope->aliases)
		result->aliases = *scope->aliases;
	if (!scope->name)
		result->reason = scope->owner->reason;
	if (!scope->name && !scope->fde_start)
		return;
	result->symbol = scope->name;
	result->fde_start = scope->fde_start;
	result->offset = address - scope->start;
	result->size = scope->size;
	result->binding = scope->binding;
}

static enum embed_answer find_in_process(struct embed_reader *reader, const struct lookup_key *key,
					 struct lookup_result *result)
{
	const struct embedded_owner *owner = map_get(&reader->processes, (uint32_t)key->pid);

	if (!owner || !owner->is_embedded)
		return NOT_EMBEDDED;

	const struct embedded_address *entry =
		map_get(&owner->addresses[key->is_return], key->address);

	while (entry && entry->time > key->time)
		entry = entry->earlier;
	if (!entry || entry->time < key->started) {
		result->reason = owner->reason;
		return OWNER_EMBEDDED;
	}
	fill_result(reader, entry, key->address, result);
	return ADDRESS_EMBEDDED;
}

static enum embed_answer find_in_list(struct embed_reader *reader, enum owner_index index,
				      const char *path, const struct lookup_key *key,
				      enum embed_answer answer, struct lookup_result *result)
{
	const struct embedded_owner *owner =
		map_get(&reader->binaries[index],
			owner_key(index, path, embed_inode(key->binary), &key->binary->build_id));

	for (; owner && lookup_result_is_empty(result); owner = owner->same_key[index]) {
		if (!is_owner_of(owner, key->binary))
			continue;

		const struct embedded_address *entry =
			map_get(&owner->addresses[key->is_return], key->address);

		if (entry) {
			fill_result(reader, entry, key->address, result);
			answer = ADDRESS_EMBEDDED;
		} else if (answer != ADDRESS_EMBEDDED) {
			result->reason = owner->reason;
			answer = OWNER_EMBEDDED;
		}
	}
	return answer;
}

enum embed_answer embed_find(struct embed_reader *reader, const struct lookup_key *key,
			     struct lookup_result *result)
{
	const struct binary *binary = key->binary;

	if (!binary)
		return find_in_process(reader, key, result);

	uint32_t path = intern_find(reader->strings, name_span(binary->path));
	const bool is_known[OWNER_INDEXES] = {embed_inode(binary), binary->build_id.size,
					      !embed_inode(binary) && !binary->id_from_mapping};
	enum embed_answer answer = NOT_EMBEDDED;

	for (enum owner_index index = 0; index < OWNER_INDEXES && path != INTERN_ABSENT; index++) {
		if (is_known[index])
			answer = find_in_list(reader, index, intern_text(reader->strings, path),
					      key, answer, result);
	}
	return answer;
}

void embed_forget_process(struct embed_reader *reader, int32_t pid, uint64_t time)
{
	struct embedded_owner *owner = map_get(&reader->processes, (uint32_t)pid);

	if (owner && owner->latest < time) {
		map_free(&owner->addresses[0]);
		map_free(&owner->addresses[1]);
		owner->is_embedded = false;
		owner->reason = NULL;
	}
}
