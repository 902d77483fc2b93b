#include "sym/code.h"

#include "sym/kernel/kernel.h"
#include "sym/object.h"

struct span resolver_code(struct resolver *resolver, const struct sample_context *context,
			  uint64_t address)
{
	const struct mapping *mapping =
		machine_mapping(NULL, context->process, PERF_RECORD_MISC_USER, address);
	struct object *object = mapping && !cpumode_is_guest(context->cpumode)
					? resolver_object(resolver, context->process, mapping)
					: NULL;

	if (!object || !object_elf(object))
		return span_of(NULL, 0);

	struct cursor file = cursor_over(object->main->image);

	if (mapping->binary->kind != BINARY_VDSO)
		cursor_skip(&file, mapping->offset);
	cursor_skip(&file, address - mapping->start);
	return cursor_bytes(&file, min_u64(cursor_left(&file), mapping->end - address));
}

static struct span bytes_at(struct object *object, uint64_t link_address, size_t size)
{
	struct span image = {0};

	/* Through libelf, since a kernel image may be compressed on disk. */
	if (size && object_elf(object))
		image.data = (const uint8_t *)elf_rawfile(object->main->elf, &image.size);
	vector_for_each(segment, &object->segments) {
		uint64_t offset = link_address - segment->address;

		if (!image.data || offset >= segment->size)
			continue;

		struct cursor file = cursor_over(image);

		cursor_skip(&file, segment->offset);
		cursor_skip(&file, offset);
		return cursor_bytes(
			&file, min_u64(min_u64(size, segment->size - offset), cursor_left(&file)));
	}
	return span_of(NULL, 0);
}

struct found_code resolver_find_code(struct resolver *resolver,
				     const struct sample_context *context,
				     const struct mapping *mapping, uint64_t address, size_t size)
{
	enum binary_kind kind = mapping->binary->kind;
	struct found_code code = {.address = address};

	if (kind == BINARY_KERNEL) {
		const struct kernel_source *kernel = resolver_kernel(resolver, mapping);

		code.object = kernel->image;
		code.address -= kernel->image ? kernel->slide : 0;
	} else if (kind == BINARY_FILE || kind == BINARY_VDSO) {
		code.object = resolver_object(resolver, context->process, mapping);
		code.address += (kind == BINARY_FILE ? mapping->offset : 0) - mapping->start;
		if (code.object && !object_link_address(code.object, code.address, &code.address))
			code.object = NULL;
	}
	if (code.object) {
		code.bytes = bytes_at(code.object, code.address, size);
		code.machine = code.object->main->header.e_machine;
	} else if (size && context->process && context->cpumode == PERF_RECORD_MISC_USER) {
		code.bytes = resolver_jit_code(resolver, context->process, mapping, address, size);
	}
	return code;
}
