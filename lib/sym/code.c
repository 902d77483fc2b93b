#include "sym/code.h"

#include "sym/object.h"

struct span resolver_code(struct resolver *resolver, const struct sample_context *context,
			  uint64_t address)
{
	const struct mapping *mapping =
		machine_mapping(NULL, context->process, PERF_RECORD_MISC_USER, address);
	struct object *object =
		mapping ? resolver_object(resolver, context->process, mapping) : NULL;

	if (!object || !object_elf(object))
		return span_of(NULL, 0);

	struct cursor file = cursor_over(object->main->image);

	if (mapping->binary->kind != BINARY_VDSO)
		cursor_skip(&file, mapping->offset);
	cursor_skip(&file, address - mapping->start);
	return cursor_bytes(&file, min_u64(cursor_left(&file), mapping->end - address));
}
