#include "sym/embed/reader_private.h"

/* An id may have reached either side later, by path, so an inode is the better witness. */
static bool describes(const struct owner *owner, const struct binary *binary)
{
	if (owner->inode && embed_inode(binary))
		return owner->inode == embed_inode(binary) && owner->major == binary->major &&
		       owner->minor == binary->minor && owner->generation == binary->generation;
	if (owner->id.size && binary->build_id.size)
		return build_id_equal(&owner->id, &binary->build_id);
	return !owner->inode && !embed_inode(binary) && !binary->id_from_mapping &&
	       (!owner->id.size || !binary->same_path);
}

static void tell(struct embed_reader *reader, const struct fact *fact, uint64_t address,
		 struct lookup_result *result)
{
	const struct scope *scope = fact->scope;

	*result = (struct lookup_result){.inlines = reader->frames, .source = fact->source};
	for (; scope->caller; scope = scope->caller) {
		reader->frames[result->inline_count++] =
			(struct inline_frame){scope->name, result->source};
		result->source = scope->call;
	}
	if (!scope->name) {
		result->reason = scope->owner->reason;
		return;
	}
	result->symbol = scope->name;
	result->offset = address - scope->start;
	result->size = scope->size;
	result->binding = scope->binding;
}

static enum embed_answer find_in_process(struct embed_reader *reader, const struct lookup_key *key,
					 struct lookup_result *result)
{
	const struct owner *owner = map_get(&reader->processes, (uint32_t)key->pid);

	if (!owner || !owner->covered)
		return NOT_EMBEDDED;

	const struct fact *fact = map_get(&owner->facts[key->is_return], key->address);

	while (fact && fact->time > key->time)
		fact = fact->earlier;
	if (!fact || fact->time < owner->valid_from) {
		result->reason = owner->reason;
		return OWNER_EMBEDDED;
	}
	tell(reader, fact, key->address, result);
	return ADDRESS_EMBEDDED;
}

enum embed_answer embed_find(struct embed_reader *reader, const struct lookup_key *key,
			     struct lookup_result *result)
{
	enum embed_answer answer = NOT_EMBEDDED;

	if (!key->binary)
		return find_in_process(reader, key, result);

	uint32_t path = intern_find(reader->strings, name_span(key->binary->path));
	const struct owner *owner =
		path == INTERN_ABSENT
			? NULL
			: map_get(&reader->binaries, (uintptr_t)intern_text(reader->strings, path));

	for (; owner && lookup_result_is_empty(result); owner = owner->same_path) {
		if (!describes(owner, key->binary))
			continue;

		const struct fact *fact = map_get(&owner->facts[key->is_return], key->address);

		if (fact) {
			tell(reader, fact, key->address, result);
			answer = ADDRESS_EMBEDDED;
		} else if (answer != ADDRESS_EMBEDDED) {
			result->reason = owner->reason;
			answer = OWNER_EMBEDDED;
		}
	}
	return answer;
}

void embed_forget_process(struct embed_reader *reader, int32_t pid, uint64_t time)
{
	struct owner *owner = map_get(&reader->processes, (uint32_t)pid);

	if (!owner)
		return;
	owner->valid_from = time;
	if (owner->latest < time) {
		map_free(&owner->facts[0]);
		map_free(&owner->facts[1]);
		owner->covered = false;
		owner->reason = NULL;
	}
}
