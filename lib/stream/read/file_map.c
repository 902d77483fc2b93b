#include "stream/read/file_map.h"

#include <sys/mman.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/memory.h"

#define WINDOW_SIZE (8 * MIB) /* about what waits for its turn in time order */
#define TAIL_SIZE 240
#define RELEASE_SIZE (2 * MIB)
#define FAULT_AROUND_SIZE (64 * KIB) /* what the kernel maps at one fault, by default */
#define REVISITED_SIZE (16 * WINDOW_SIZE)

static uint64_t hash_tail(const struct file_map *map)
{
	size_t size = min_u64(map->bytes.size, TAIL_SIZE);

	return hash_bytes(span_of(map->bytes.data + map->bytes.size - size, size));
}

bool file_map_open(struct file_map *map, int fd, uint64_t size)
{
	struct stat status;

	if (size > SIZE_MAX / 4 || memory_is_limited() || fstat(fd, &status) != 0)
		return false;

	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return false;
	(void)madvise(bytes, size, MADV_SEQUENTIAL);
	map->bytes = span_of(bytes, size);
	map->modified = timespec_ns(status.st_mtim);
	sigbus_guard_add(&map->guard, map->bytes);
	map->tail_hash = hash_tail(map);
	return true;
}

/* The time tells nothing of a file that has grown, but one that was written anew ends otherwise. */
bool file_map_has_changed(const struct file_map *map, int fd)
{
	struct stat status;

	return hash_tail(map) != map->tail_hash || map->guard.tripped || fstat(fd, &status) != 0 ||
	       ((uint64_t)status.st_size <= map->bytes.size &&
		timespec_ns(status.st_mtim) != map->modified);
}

void file_map_close(struct file_map *map)
{
	sigbus_guard_remove(&map->guard);
	if (map->bytes.size)
		(void)munmap((void *)map->bytes.data, map->bytes.size);
}

/* A sample that waited long brings its pages back, so now and then older parts go again. */
void file_map_advance(struct file_map *map, uint64_t offset)
{
	if (offset < map->released + WINDOW_SIZE + RELEASE_SIZE)
		return;

	uint64_t end = (offset - WINDOW_SIZE) / RELEASE_SIZE * RELEASE_SIZE, start = map->released;

	if (start / WINDOW_SIZE != end / WINDOW_SIZE)
		start -= min_u64(start, REVISITED_SIZE);
	map->released = end;
	(void)madvise((void *)(map->bytes.data + start), end - start, MADV_DONTNEED);
}

void file_map_fault_in(const struct file_map *map, const uint8_t *from, size_t size)
{
	size = min_u64(size, (size_t)(map->bytes.data + map->bytes.size - from));
	for (size_t at = 0; at < size; at += FAULT_AROUND_SIZE)
		(void)*(const volatile uint8_t *)(from + at);
}
