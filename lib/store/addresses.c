#include "store/addresses.h"

#include <sys/mman.h>

#include "stream/encode.h"

/* The first range of each half of the address space stays unmapped, for frames without a dso. */
#define USER_START (1ULL << 40)
#define KERNEL_START 0xff00000000000000ULL
#define RANGE_SIZE (1ULL << 36)
#define FIRST_OFFSET (RANGE_SIZE / 2)
#define FUNCTION_SIZE 16
#define UNKNOWN_REASON "they had no name when pexport stored them"

void addresses_init(struct addresses *addresses, const struct event *first, struct buffer *out)
{
	*addresses = (struct addresses){first, out, .names = embed_writer_create(out)};
}

void addresses_free(struct addresses *addresses)
{
	embed_writer_destroy(addresses->names);
	intern_free(&addresses->dsos);
	map_free(&addresses->by_frame);
	buffer_free(&addresses->key);
}

void addresses_flush(struct addresses *addresses)
{
	embed_flush(addresses->names);
}

static uint32_t number_of(struct addresses *addresses, const struct dso *dso)
{
	struct buffer *key = &addresses->key;

	key->size = 0;
	buffer_put(key, &dso->build_id, sizeof(dso->build_id));
	buffer_put_byte(key, dso->in_kernel);
	buffer_put_string(key, dso->path);
	return intern_add(&addresses->dsos, buffer_span(key));
}

/* The binary that a reader makes of the mapping. */
static struct binary binary_of(const struct mmap_record *mmap)
{
	struct binary binary = {.kind = binary_kind_of(mmap),
				.path = mmap->path,
				.build_id = mmap->build_id,
				.inode = mmap->inode,
				.anchor_address = mmap->start};

	if (binary.kind == BINARY_KERNEL && strcmp(mmap->path, KERNEL_NAME) != 0)
		binary.kind = BINARY_KSYMBOL;
	return binary;
}

static void put_mapping(struct addresses *addresses, enum binary_kind kind, struct mmap_record mmap,
			uint64_t address)
{
	if (kind == BINARY_KSYMBOL) {
		encode_ksymbol(addresses->out, addresses->first,
			       &(struct ksymbol_record){address, FUNCTION_SIZE,
							PERF_RECORD_KSYMBOL_TYPE_BPF,
							.name = mmap.path});
		return;
	}
	if (kind == BINARY_KERNEL) {
		mmap.path = KERNEL_NAME "_text";
		mmap.offset = mmap.start;
	}
	/* If it were executable, a reader would look for a JIT's map file. */
	if (kind == BINARY_ANONYMOUS)
		mmap.protection = PROT_READ;
	encode_mmap2(addresses->out, addresses->first, &mmap);
}

static void embed(struct addresses *addresses, struct lookup_key key,
		  const struct stored_frame *frame)
{
	const struct lookup_result names = {.symbol = frame->place.symbol,
					    .aliases = frame->aliases,
					    .size = FUNCTION_SIZE,
					    .fde_start = frame->fde_start,
					    .binding = STB_GLOBAL,
					    .inline_count = frame->place.inline_count,
					    .inlines = frame->place.inlines};

	if (!names.symbol)
		embed_put_reason(addresses->names, &key, UNKNOWN_REASON);
	embed_put_names(addresses->names, &key, &names);
	/* Only in user space can a chain say that it has no return addresses. */
	key.is_return = true;
	if (frame->dso.in_kernel)
		embed_put_names(addresses->names, &key, &names);
}

void addresses_add(struct addresses *addresses, uint64_t id, const struct stored_frame *frame)
{
	const struct dso *dso = &frame->dso;
	/* There is no guest to map its kernel in, so that passes for a file in user space. */
	bool in_kernel = dso->in_kernel &&
			 strncmp(dso->path, GUEST_KERNEL_PREFIX, strlen(GUEST_KERNEL_PREFIX)) != 0;
	uint64_t start = in_kernel ? KERNEL_START : USER_START;
	size_t known = addresses->dsos.keys.count;

	if (address_of(addresses, id))
		return;
	if (!*dso->path) {
		map_put_number(&addresses->by_frame, id, start);
		return;
	}

	uint32_t number = number_of(addresses, dso);
	int32_t pid = in_kernel ? -1 : MAPPED_PID;
	const struct mmap_record mmap = {.pid = pid,
					 .tid = pid,
					 .start = start + (number + 1ULL) * RANGE_SIZE,
					 .length = RANGE_SIZE,
					 .build_id = dso->build_id,
					 .protection = PROT_READ | PROT_EXEC,
					 .flags = MAP_PRIVATE,
					 /* Without either, it would also take the names of the
					    builds that share its path. */
					 .inode = !dso->build_id.size,
					 .cpumode = in_kernel ? PERF_RECORD_MISC_KERNEL
							      : PERF_RECORD_MISC_USER,
					 .path = dso->path};
	const struct binary binary = binary_of(&mmap);
	uint64_t offset = FIRST_OFFSET + (uint64_t)frame->place.id * FUNCTION_SIZE,
		 address = mmap.start + offset;

	if (number == known || binary.kind == BINARY_KSYMBOL)
		put_mapping(addresses, binary.kind, mmap, address);
	if (binary.kind != BINARY_KSYMBOL && binary.kind != BINARY_ANONYMOUS)
		embed(addresses,
		      (struct lookup_key){
			      &binary, .address = binary.kind == BINARY_KERNEL ? address : offset},
		      frame);
	map_put_number(&addresses->by_frame, id, address);
}
