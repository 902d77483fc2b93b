#include "sym/embed/reader_private.h"

/* An id may have reached either side later, by path, so an inode is the better witness. */
static bool describes(const struct owner *owner, const struct binary *binary)
{
	if (owner->inode && note_inode(binary))
		return owner->inode == note_inode(binary) && owner->major == binary->major &&
		       owner->minor == binary->minor && owner->generation == binary->generation;
	if (owner->id.size && binary->build_id.size)
		return build_id_equal(&owner->id, &binary->build_id);
	return !owner->inode && !note_inode(binary) && !binary->id_from_mapping &&
	       (!owner->id.size || !binary->same_path);
}

static void tell(struct notes_reader *reader, const struct fact *fact, uint64_t address,
		 struct names *names)
{
	const struct scope *scope = fact->scope;

	*names = (struct names){.inlines = reader->frames, .source = fact->source};
	for (; scope->caller; scope = scope->caller) {
		reader->frames[names->inline_count++] =
			(struct inline_frame){scope->name, names->source};
		names->source = scope->call;
	}
	if (!scope->name) {
		names->reason = scope->owner->reason;
		return;
	}
	names->symbol = scope->name;
	names->offset = address - scope->start;
	names->size = scope->size;
	names->binding = scope->binding;
}

static enum notes_answer find_in_process(struct notes_reader *reader, const struct note_key *key,
					 struct names *names)
{
	const struct owner *owner = map_get(&reader->processes, (uint32_t)key->pid);

	if (!owner || !owner->covered)
		return NOT_EMBEDDED;

	const struct fact *fact = map_get(&owner->facts[key->is_return], key->address);

	while (fact && fact->time > key->time)
		fact = fact->earlier;
	if (!fact || fact->time < owner->valid_from) {
		names->reason = owner->reason;
		return OWNER_EMBEDDED;
	}
	tell(reader, fact, key->address, names);
	return ADDRESS_EMBEDDED;
}

enum notes_answer notes_find(struct notes_reader *reader, const struct note_key *key,
			     struct names *names)
{
	enum notes_answer answer = NOT_EMBEDDED;

	if (!key->binary)
		return find_in_process(reader, key, names);

	uint32_t path = intern_find(reader->strings, name_span(key->binary->path));
	const struct owner *owner =
		path == INTERN_ABSENT
			? NULL
			: map_get(&reader->binaries, (uintptr_t)intern_text(reader->strings, path));

	for (; owner && names_are_empty(names); owner = owner->same_path) {
		if (!describes(owner, key->binary))
			continue;

		const struct fact *fact = map_get(&owner->facts[key->is_return], key->address);

		if (fact) {
			tell(reader, fact, key->address, names);
			answer = ADDRESS_EMBEDDED;
		} else if (answer != ADDRESS_EMBEDDED) {
			names->reason = owner->reason;
			answer = OWNER_EMBEDDED;
		}
	}
	return answer;
}

void notes_forget_process(struct notes_reader *reader, int32_t pid, uint64_t time)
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
