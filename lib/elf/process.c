#include "elf/process.h"

#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/memory.h"

char *proc_map_files_path(int32_t pid, uint64_t start, uint64_t end)
{
	return string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
}

char *proc_root_path(int32_t pid, const char *path)
{
	return string_format("/proc/%d/root%.*s", pid, path_length_undeleted(path), path);
}

int path_length_undeleted(const char *path)
{
	static const char deleted[] = " (deleted)";
	size_t length = strnlen(path, PATH_MAX), suffix = strlen(deleted);

	if (length > suffix && strcmp(path + length - suffix, deleted) == 0)
		length -= suffix;
	return (int)length;
}

/* The image's size is not given, but its section headers come last. */
struct span own_vdso(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);

	return span_of(image,
		       image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0);
}
