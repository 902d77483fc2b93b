#include "sym/kernel/describe.h"

#include <sys/mman.h>

#include "base/io.h"
#include "elf/notes.h"

static uint8_t cpumode_of(const struct kernel_description *kernel)
{
	return kernel->pid == HOST_PID ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_GUEST_KERNEL;
}

/* Stock perf learns of a guest only from a BUILD_ID record, so a guest's kernel always has one. */
static void put_build_id(const struct kernel_description *kernel, const char *path,
			 const char *module)
{
	struct build_id id =
		kernel->root ? kernel_build_id_under(kernel->root, module) : (struct build_id){0};

	if (id.size || (!module && kernel->root && kernel->pid != HOST_PID))
		encode_build_id(kernel->out, &(struct build_id_record){
						     kernel->pid, cpumode_of(kernel), id, path});
}

/* Frees `path`. */
static void put_mapping(const struct kernel_description *kernel, char *path, uint64_t start,
			uint64_t length, uint64_t offset)
{
	encode_mmap(kernel->out, kernel->first,
		    &(struct mmap_record){.pid = kernel->pid,
					  .start = start,
					  .length = length,
					  .offset = offset,
					  .protection = PROT_READ | PROT_EXEC,
					  .cpumode = cpumode_of(kernel),
					  .path = path});
	free(path);
}

void describe_kernel_id(const struct kernel_description *kernel)
{
	put_build_id(kernel, kernel->name, NULL);
}

void describe_kernel_image(const struct kernel_description *kernel, const char *anchor,
			   uint64_t start, uint64_t end)
{
	put_mapping(kernel, string_format("%s%s", kernel->name, anchor), start, end - start, start);
}

void describe_module(const struct kernel_description *kernel, const char *name, uint64_t start,
		     uint64_t size)
{
	char *path = string_format("[%.255s]", name);

	put_build_id(kernel, path, name);
	put_mapping(kernel, path, start, size, 0);
}

static uint64_t module_address(const char *line)
{
	const char *address = strstr(line, " 0x");

	return address ? strtoull(address, NULL, 16) : 0;
}

/* "NAME SIZE USERS DEPENDENTS STATE 0xADDRESS" */
static void put_line(const struct kernel_description *kernel, char *line)
{
	char *fields = strchr(line, ' ');
	uint64_t start = module_address(line);

	if (!fields || !start)
		return;
	*fields++ = '\0';
	describe_module(kernel, line, start, strtoull(fields, NULL, 10));
}

static int compare_modules(const void *a, const void *b)
{
	uint64_t left = module_address(*(char *const *)a),
		 right = module_address(*(char *const *)b);

	return (left > right) - (left < right);
}

/* A module's size includes data that may lie elsewhere. In address order, overlap is harmless. */
bool describe_modules(const struct kernel_description *kernel, const char *path)
{
	struct buffer text = {0};
	VECTOR(char *) lines = {0};
	char *rest;
	bool readable = read_file(path, &text);

	if (readable) {
		for (char *line = strtok_r((char *)buffer_string(&text), "\n", &rest); line;
		     line = strtok_r(NULL, "\n", &rest))
			vector_push(&lines, line);
	}
	vector_sort(&lines, compare_modules);
	vector_for_each(line, &lines)
		put_line(kernel, *line);
	vector_free(&lines);
	buffer_free(&text);
	return readable;
}
