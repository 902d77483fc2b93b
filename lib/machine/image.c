#include "machine/image.h"

#include "machine/address_space.h"

struct image *image_create(const struct image_listener *listener, int32_t pid, uint64_t started,
			   struct image *parent)
{
	struct image *image = memory_new(struct image), *oldest = image;

	*image = (struct image){.pid = pid,
				.generation = parent ? parent->generation + 1 : 0,
				.serial = unique_version(),
				.started = started,
				.parent = parent,
				.references = 1};
	if (parent)
		parent->references++;
	for (unsigned i = 0; i < ANCESTORS_KEPT && oldest->parent; i++)
		oldest = oldest->parent;
	image_release(listener, oldest->parent);
	oldest->parent = NULL;
	return image;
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
