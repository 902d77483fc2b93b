#include "sym/jit/code.h"

#include "sym/lookup.h"

/*
 * Each level divides the address space into buckets, 16 times the size of the level below. A
 * function goes in the first level whose buckets are as large as it is, so it touches at most two.
 */
#define LEVELS 7
#define LEVEL_SHIFT(level) (8 + 4 * (level))
#define LARGEST_FUNCTION (1ULL << LEVEL_SHIFT(LEVELS - 1))

/* The functions that had exactly these addresses, oldest first. */
struct jit_range {
	uint64_t start, size;
	VECTOR(struct jit_function *) functions;
};

struct bucket_entry {
	struct jit_range *range;
	const struct bucket_entry *older;
};

static uint64_t bucket_key(uint64_t address, unsigned level)
{
	return address >> LEVEL_SHIFT(level) << 3 | level;
}

static void add_to_bucket(struct jit_code *code, uint64_t key, struct jit_range *range)
{
	struct bucket_entry *entry = arena_new(&code->storage, struct bucket_entry);

	*entry = (struct bucket_entry){range, map_get(&code->buckets, key)};
	map_put(&code->buckets, key, entry);
}

static struct jit_range *range_of(struct jit_code *code, uint64_t start, uint64_t size)
{
	unsigned level = 0;

	while (size > 1ULL << LEVEL_SHIFT(level))
		level++;

	uint64_t first = bucket_key(start, level), last = bucket_key(start + size - 1, level);

	for (const struct bucket_entry *entry = map_get(&code->buckets, first); entry;
	     entry = entry->older) {
		if (entry->range->start == start && entry->range->size == size)
			return entry->range;
	}

	struct jit_range *range = arena_new(&code->storage, struct jit_range);

	*range = (struct jit_range){.start = start, .size = size};
	vector_push(&code->ranges, range);
	code->used_levels |= 1u << level;
	add_to_bucket(code, first, range);
	if (last != first)
		add_to_bucket(code, last, range);
	return range;
}

/* The newest function before `serial` that is not after `time`. Both grow along the range. */
static const struct jit_function *newest_in_range(const struct jit_range *range, uint64_t time,
						  uint64_t serial)
{
	size_t low = 0, high = range->functions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct jit_function *function = range->functions.items[middle];

		if (function->time <= time && function->serial < serial)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? range->functions.items[low - 1] : NULL;
}

const struct jit_function *jit_code_add(struct jit_code *code, struct jit_function parsed)
{
	if (!parsed.size)
		return NULL;
	if (parsed.size > LARGEST_FUNCTION || parsed.start + parsed.size - 1 < parsed.start) {
		code->malformed++;
		return NULL;
	}

	struct jit_range *range = range_of(code, parsed.start, parsed.size);
	struct jit_function *function = arena_new(&code->storage, struct jit_function);
	const struct jit_function *last = newest_in_range(range, UINT64_MAX, UINT64_MAX);

	*function = parsed;
	function->owner = code;
	function->serial = function->named_since = ++code->count;
	if (last)
		function->time = max_u64(function->time, last->time);
	if (last && last->name && parsed.name && strcmp(last->name, parsed.name) == 0)
		function->named_since = last->named_since;
	vector_push(&range->functions, function);
	return function;
}

void jit_code_free(struct jit_code *code)
{
	vector_for_each(range, &code->ranges)
		vector_free(&(*range)->functions);
	vector_free(&code->ranges);
	arena_free(&code->storage);
	map_free(&code->buckets);
	map_free(&code->by_index);
	*code = (struct jit_code){0};
}

/* The next range that covers the address. Start with both `*level` and `*entry` zeroed. */
static const struct jit_range *next_range(const struct jit_code *code, uint64_t address,
					  unsigned *level, const struct bucket_entry **entry)
{
	while (*entry || code->used_levels >> *level) {
		if (!*entry) {
			*entry = map_get(&code->buckets, bucket_key(address, (*level)++));
			continue;
		}

		const struct jit_range *range = (*entry)->range;

		*entry = (*entry)->older;
		if (address - range->start < range->size)
			return range;
	}
	return NULL;
}

/* The newest function before `serial` that covers the address and is not after `time`. */
static const struct jit_function *newest(const struct jit_code *code, uint64_t address,
					 uint64_t time, uint64_t serial)
{
	const struct jit_function *best = NULL;
	const struct bucket_entry *entry = NULL;
	unsigned level = 0;

	for (const struct jit_range *range; (range = next_range(code, address, &level, &entry));) {
		const struct jit_function *function = newest_in_range(range, time, serial);

		if (function && (!best || function->serial > best->serial))
			best = function;
	}
	return best;
}

/* Whether another name had the address at some time, after serial `oldest` or at it. */
static bool has_rival(const struct jit_code *code, uint64_t address, uint64_t time, uint64_t oldest,
		      const char *name)
{
	const struct bucket_entry *entry = NULL;
	unsigned level = 0;

	for (const struct jit_range *range; (range = next_range(code, address, &level, &entry));) {
		for (const struct jit_function *function = newest_in_range(range, time, UINT64_MAX);
		     function && function->serial >= oldest;
		     function = newest_in_range(range, time, function->named_since)) {
			if (function->name && strcmp(function->name, name) != 0)
				return true;
		}
	}
	return false;
}

struct jit_match jit_code_find(const struct jit_code *code, uint64_t address, uint64_t time,
			       uint64_t slack)
{
	uint64_t latest = time + min_u64(slack, UINT64_MAX - time);
	const struct jit_function *function = newest(code, address, latest, UINT64_MAX);
	const struct jit_function *earliest =
		!slack          ? function
		: slack <= time ? newest(code, address, time - slack, UINT64_MAX)
				: NULL;
	uint64_t oldest = earliest ? earliest->serial : 0;

	while (function && !function->name)
		function = function->serial > oldest
				   ? newest(code, address, latest, function->serial)
				   : NULL;
	return (struct jit_match){function,
				  function && function != earliest &&
					  has_rival(code, address, latest, oldest, function->name)};
}

const char *jit_code_keep_name(struct jit_code *code, struct span name)
{
	return arena_copy(&code->storage, span_of(name.data, min_u64(name.size, LONGEST_NAME)));
}
