#include "machine/image.h"

#include <fnmatch.h>
#include <sys/mman.h>

struct image *image_create(const struct image_listener *listener, int32_t pid, uint64_t started,
			   struct image *parent)
{
	struct image *image = memory_new(struct image), *oldest = image;

	*image = (struct image){.pid = pid,
				.generation = parent ? parent->generation + 1 : 0,
				.serial = unique_version(),
				.started = started,
				.parent = parent,
				.references = 1,
				.may_run_jit = parent && parent->may_run_jit};
	if (parent)
		parent->references++;
	for (unsigned i = 0; i < ANCESTORS_KEPT && oldest->parent; i++)
		oldest = oldest->parent;
	image_release(listener, oldest->parent);
	oldest->parent = NULL;
	return image;
}

/* The pid in a jitdump's name, or else -1. */
long jitdump_pid(const char *path)
{
	const char *name = strrchr(path, '/');

	return name && name[1] == 'j' && fnmatch("/jit-*.dump*", name, 0) == 0
		       ? strtol(name + strlen("/jit-"), NULL, 10)
		       : -1;
}

void image_add_mapping(struct image *image, const struct mapping *mapping, uint64_t time)
{
	const struct binary *known = image->jitdump.binary;

	image->may_run_jit |=
		(mapping->protection & PROT_EXEC) && binary_may_hold_jit(mapping->binary);
	if (jitdump_pid(mapping->binary->path) < 0)
		return;
	/* A process that is described from /proc also shows the jitdumps that it inherited. */
	for (const struct image *ancestor = image->parent; ancestor; ancestor = ancestor->parent) {
		if (ancestor->jitdump.binary == mapping->binary && !time)
			return;
	}
	if (known && !time && jitdump_pid(known->path) == image->pid)
		return;
	image->jitdump = *mapping;
	if (!image->jitdump_mapped_at)
		image->jitdump_mapped_at = time;
}

void image_release(const struct image_listener *listener, struct image *image)
{
	while (image && !--image->references) {
		struct image *parent = image->parent;

		if (listener->forget)
			listener->forget(listener->context, image);
		free(image);
		image = parent;
	}
}
