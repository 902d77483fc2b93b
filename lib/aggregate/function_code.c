#include "aggregate/function_code.h"

#include "session/code.h"

#define LARGEST_FUNCTION (4 * MIB)

/* Static functions may share a name, and a JIT compiler may compile a function several times. */
struct code_key {
	uint64_t function, start;
};

static struct code_key key_of(const struct location *location)
{
	return (struct code_key){location->frames[location->frame_count - 1].function,
				 location->address - location->symbol_offset};
}

void function_codes_add(struct function_codes *codes, struct location_cache *cache,
			struct session *session, struct frame *frame)
{
	const struct place *place = frame->place;
	bool in_kernel = place->dso->in_kernel;
	/* A return address may lie just past its function, so go by the function's start. */
	uint64_t start = frame->ip - place->symbol_offset;

	frame->address =
		session_find_code(session, start, in_kernel, 0).address + place->symbol_offset;
	if (!place->symbol)
		return;

	struct code_key key =
		key_of(location_at(cache->locations, location_of(cache, frame, false)));

	if (intern_add(&codes->numbers, span_of(&key, sizeof(key))) < codes->all.count)
		return;

	struct found_code code = session_find_code(session, start, in_kernel,
						   min_u64(place->symbol_size, LARGEST_FUNCTION));

	if (code.bytes.size)
		code.bytes.data = arena_copy(&codes->bytes, code.bytes);
	vector_push(&codes->all, (struct function_code){(uint32_t)key.function, code});
}

uint32_t function_codes_find(const struct function_codes *codes, const struct location *location)
{
	struct code_key key = key_of(location);

	return intern_find(&codes->numbers, span_of(&key, sizeof(key)));
}

void function_codes_free(struct function_codes *codes)
{
	vector_free(&codes->all);
	intern_free(&codes->numbers);
	arena_free(&codes->bytes);
}
