#include "machine/binaries.h"

/* Zeroed before use, since it is hashed with its padding. */
struct identity {
	uint32_t path, kind, major, minor;
	uint64_t inode, generation, anchor_address;
	struct build_id build_id;
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

enum binary_kind binary_kind_of(const struct mmap_record *mmap)
{
	static const char *const anonymous[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						"[heap]", "[stack",    "[anon"};

	if (mmap->cpumode == PERF_RECORD_MISC_KERNEL ||
	    mmap->cpumode == PERF_RECORD_MISC_GUEST_KERNEL) {
		bool is_module = mmap->path[0] == '['
					 ? !starts_with(mmap->path, "[kernel.kallsyms") &&
						   !starts_with(mmap->path, GUEST_KERNEL_PREFIX)
					 : strstr(mmap->path, ".ko") != NULL;

		return is_module ? BINARY_MODULE : BINARY_KERNEL;
	}
	if (strcmp(mmap->path, "[vdso]") == 0)
		return BINARY_VDSO;
	for (size_t i = 0; i < ARRAY_SIZE(anonymous); i++) {
		if (starts_with(mmap->path, anonymous[i]))
			return BINARY_ANONYMOUS;
	}
	return mmap->path[0] ? BINARY_FILE : BINARY_ANONYMOUS;
}

bool binary_may_hold_jit(const struct binary *binary)
{
	return binary->kind == BINARY_ANONYMOUS || starts_with(binary->path, "/memfd:");
}

static uint32_t add_path(struct binary_table *table, const char *path)
{
	uint32_t number = intern_add(&table->paths, span_of_string(path));

	vector_extend(&table->by_path, number + 1);
	return number;
}

/* A guest's paths are listed with its pid before them, as its modules have the host's names. */
static uint32_t add_path_of(struct binary_table *table, enum binary_kind kind,
			    const struct mmap_record *mmap)
{
	const char *path = kind == BINARY_KERNEL ? KERNEL_NAME : mmap->path;

	if (mmap->cpumode != PERF_RECORD_MISC_GUEST_KERNEL)
		return add_path(table, path);

	char *key = string_format("%d:%s", mmap->pid, path);
	uint32_t number = add_path(table, key);

	free(key);
	return number;
}

static void place_in_guest(struct binary_table *table, struct binary *binary,
			   const struct mmap_record *mmap)
{
	const char *path =
		binary->kind == BINARY_MODULE || starts_with(mmap->path, GUEST_KERNEL_PREFIX)
			? mmap->path
			: GUEST_KERNEL_PREFIX "]";
	const char *bracket = binary->kind == BINARY_KERNEL ? strchr(path, ']') : NULL;

	binary->in_guest = true;
	binary->inode = GUEST_INODE;
	binary->generation = (uint32_t)mmap->pid;
	binary->path =
		arena_copy(&table->storage,
			   span_of(path, bracket ? (size_t)(bracket + 1 - path) : strlen(path)));
}

static struct binary *create(struct binary_table *table, const struct identity *identity,
			     const char *recorded_path)
{
	struct known_path *known = &table->by_path.items[identity->path];
	struct binary *binary = arena_new(&table->storage, struct binary);

	*binary = (struct binary){
		.kind = identity->kind,
		.path = intern_text(&table->paths, identity->path),
		.build_id = identity->build_id.size ? identity->build_id : known->build_id,
		.id_from_mapping = identity->build_id.size,
		.major = identity->major,
		.minor = identity->minor,
		.inode = identity->inode,
		.generation = identity->generation,
		.anchor_address = identity->anchor_address,
		.same_path = known->newest,
	};
	known->newest = binary;
	if (binary->kind == BINARY_KERNEL) {
		const char *bracket = strchr(recorded_path, ']');

		binary->anchor_symbol =
			arena_copy(&table->storage,
				   span_of_string(bracket && bracket[1] ? bracket + 1 : "_text"));
	}
	return binary;
}

struct binary *binary_table_get(struct binary_table *table, enum binary_kind kind,
				const struct mmap_record *mmap)
{
	struct identity identity;

	memset(&identity, 0, sizeof(identity));
	identity.path = add_path_of(table, kind, mmap);
	identity.kind = kind;
	identity.anchor_address = kind == BINARY_KERNEL ? mmap->offset : 0;
	if (kind != BINARY_ANONYMOUS) { /* each shared anonymous mapping has an inode of its own */
		identity.major = mmap->major;
		identity.minor = mmap->minor;
		identity.inode = mmap->inode;
		identity.generation = mmap->generation;
		identity.build_id = mmap->build_id;
	}

	uint32_t number = intern_add(&table->identities, span_of(&identity, sizeof(identity)));

	if (number == table->by_identity.count) {
		struct binary *binary = create(table, &identity, mmap->path);

		binary->index = number;
		if (mmap->cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
			place_in_guest(table, binary, mmap);
		vector_push(&table->by_identity, binary);
	}
	return table->by_identity.items[number];
}

/*
 * The record names only a path. A second id for that path means that the file was replaced, so it
 * goes to the newest binary and leaves the older ones as they are.
 */
void binary_table_set_id_by_path(struct binary_table *table, const struct build_id_record *entry)
{
	/* A recorder that found a vmlinux file names the kernel after it. */
	const struct mmap_record named = {
		.pid = entry->pid, .cpumode = entry->cpumode, .path = entry->path};
	uint32_t path = add_path_of(table, binary_kind_of(&named), &named);
	struct known_path *known = &table->by_path.items[path];

	if (known->ids_by_inode)
		return;
	known->build_id = entry->id;
	for (struct binary *binary = known->newest; binary; binary = binary->same_path) {
		if (!binary->id_from_mapping && (binary == known->newest || !binary->build_id.size))
			binary->build_id = entry->id;
		if (binary == known->identified)
			break;
	}
	known->identified = known->newest;
}

void binary_table_set_id_by_inode(struct binary_table *table, struct mmap_record file)
{
	struct build_id id = file.build_id;
	uint32_t path = add_path(table, file.path);

	table->by_path.items[path].ids_by_inode = true;
	file.build_id = (struct build_id){0};
	binary_table_get(table, BINARY_FILE, &file)->build_id = id;
}

void binary_table_free(struct binary_table *table)
{
	intern_free(&table->paths);
	intern_free(&table->identities);
	vector_free(&table->by_path);
	vector_free(&table->by_identity);
	arena_free(&table->storage);
}
