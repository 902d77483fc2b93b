/*
 * Names by function, not by address.
 *
 * A profile of a large program hits some thirty addresses in each function. A place for every one
 * of them outgrows the processor's caches, and then fetching it is most of what a sample costs.
 */
#include "sym/state.h"

#define BUCKET_BITS 14
#define BYTES_PER_BUCKET 256
#define CACHE_LINE 64

/* Addresses in one binary that all have the same function, or all have none. */
struct stretch {
	uint64_t start;
	const struct binary *binary;
	const struct place *place; /* of `start` */
	uint32_t size;
	uint32_t generation; /* the resolver's, when this was true */
};

struct stretch_bucket {
	struct stretch newer, older;
};

static inline struct stretch_bucket *bucket_of(struct resolver *resolver,
					       const struct binary *binary, uint64_t address)
{
	uint64_t number = address / BYTES_PER_BUCKET + ((uint64_t)binary->index << 32);

	if (unlikely(!resolver->stretches))
		resolver->stretches = memory_zeroed(
			1, (sizeof(struct stretch_bucket) << BUCKET_BITS) + CACHE_LINE);

	uint8_t *first = resolver->stretches + -(uintptr_t)resolver->stretches % CACHE_LINE;

	return (struct stretch_bucket *)first +
	       (number * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS));
}

static inline bool holds(const struct resolver *resolver, const struct stretch *stretch,
			 const struct binary *binary, uint64_t address)
{
	return (address - stretch->start < stretch->size) & (stretch->binary == binary) &
	       (stretch->generation == resolver->generation);
}

/* False unless a symbol table answers for the address, and says how far its answer holds. */
static __attribute__((noinline)) bool learn(struct resolver *resolver, const struct site *site,
					    const struct mapping *mapping, uint64_t ip,
					    uint64_t address, struct stretch_bucket *bucket)
{
	struct target *target = target_of(resolver, mapping->binary);
	struct note_key key = {.binary = mapping->binary, .address = address};
	struct names names = {0};
	struct frame first;

	/* The first look-up opens the binary, and a failed search is not repeated for each sample.
	 */
	if (!target->object && !target->kernel.symbols && !target->kernel.image)
		return false;
	(void)target_find(resolver, target, site->process, mapping, &key, &names);
	if (!names.same.after)
		return false;

	uint64_t before = min_u64(min_u64(names.same.before, ip - mapping->start), INT32_MAX);
	uint64_t after = min_u64(min_u64(names.same.after, mapping->end - ip), INT32_MAX);

	resolver_frame(resolver, site, ip - before, false, &first);
	/* Where segments meet within a mapping, file offsets and the table's addresses part ways.
	 */
	if (!first.place->symbol != !names.symbol ||
	    (names.symbol && first.place->symbol_offset + before != names.offset))
		return false;
	bucket->older = bucket->newer;
	bucket->newer = (struct stretch){address - before, mapping->binary, first.place,
					 (uint32_t)(before + after), resolver->generation};
	return true;
}

static inline const struct stretch *find_stretch(struct resolver *resolver, const struct site *site,
						 const struct mapping *mapping, uint64_t ip,
						 uint64_t address)
{
	struct stretch_bucket *bucket = bucket_of(resolver, mapping->binary, address);
	const struct stretch *stretch =
		&bucket->newer + holds(resolver, &bucket->older, mapping->binary, address);

	if (likely(holds(resolver, stretch, mapping->binary, address)))
		return stretch;
	return learn(resolver, site, mapping, ip, address, bucket) ? &bucket->newer : NULL;
}

uint64_t resolver_function(struct resolver *resolver, const struct site *site, uint64_t ip,
			   struct frame *frame)
{
	bool by_address = resolver->detail.inlines || resolver->detail.lines ||
			  resolver->embedded || resolver->embedding;
	const struct mapping *mapping =
		by_address ? NULL
			   : machine_mapping(resolver->machine, site->process, site->cpumode, ip);

	if (likely(mapping) &&
	    (mapping->binary->kind == BINARY_FILE || mapping->binary->kind == BINARY_KERNEL)) {
		uint64_t address = mapping->binary->kind == BINARY_KERNEL
					   ? ip
					   : ip - mapping->start + mapping->offset;
		const struct stretch *stretch = find_stretch(resolver, site, mapping, ip, address);

		if (likely(stretch)) {
			*frame = (struct frame){ip, address, stretch->place};
			return stretch->place->symbol_offset + (address - stretch->start);
		}
	}
	resolver_frame(resolver, site, ip, false, frame);
	return frame->place->symbol_offset;
}
