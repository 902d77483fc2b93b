/* The part of record/synthesize.h that describes the kernel's code. */
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "elf/kallsyms_line.h"
#include "elf/notes.h"
#include "record/synthesize.h"
#include "sys/procfs.h"

#define MAX_BPF_FUNCTIONS 256
#define MAX_KALLSYMS_LINES 20000 /* lines; older kernels list their per-CPU variables first */

static void put_build_id(struct buffer *out, const char *path, struct build_id id)
{
	if (id.size)
		encode_build_id(out, &(struct build_id_record){.pid = -1,
							       .cpumode = PERF_RECORD_MISC_KERNEL,
							       .id = id,
							       .path = path});
}

static void put_mapping(struct buffer *out, const struct event *first, const char *path,
			uint64_t start, uint64_t length, uint64_t offset)
{
	encode_mmap(out, first,
		    &(struct mmap_record){.pid = -1,
					  .start = start,
					  .length = length,
					  .offset = offset,
					  .protection = PROT_READ | PROT_EXEC,
					  .cpumode = PERF_RECORD_MISC_KERNEL,
					  .path = path});
}

/*
 * The address of _text, or else of _stext. Both are near the top of the list, which is all that is
 * read: the kernel takes a tenth of a second to print the whole.
 */
static uint64_t find_text_start(const char **symbol)
{
	FILE *symbols = fopen(RUNNING_KALLSYMS, "re");
	uint64_t start = 0;
	char line[1024];

	*symbol = NULL;
	for (int i = 0; symbols && i < MAX_KALLSYMS_LINES && fgets(line, sizeof(line), symbols);
	     i++) {
		struct kallsyms_line parsed;

		if (!kallsyms_parse_line(line, &parsed) ||
		    (*symbol && (!start || parsed.address > start)))
			break;

		bool is_text = span_equal(parsed.name, span_of_string("_text"));

		if (is_text || span_equal(parsed.name, span_of_string("_stext"))) {
			*symbol = is_text ? "_text" : "_stext";
			start = parsed.address;
		}
		if (is_text)
			break;
	}
	if (symbols)
		(void)fclose(symbols);
	return start;
}

static uint64_t module_address(const char *line)
{
	const char *address = strstr(line, " 0x");

	return address ? strtoull(address, NULL, 16) : 0;
}

/* "NAME SIZE USERS DEPENDENTS STATE 0xADDRESS" */
static void put_module(struct buffer *out, const struct event *first, char *line)
{
	char *fields = strchr(line, ' ');
	uint64_t start = module_address(line);

	if (!fields || !start)
		return;
	*fields++ = '\0';

	char *name = string_format("[%s]", line);

	put_build_id(out, name, running_kernel_build_id(line));
	put_mapping(out, first, name, start, strtoull(fields, NULL, 10), 0);
	free(name);
}

static int compare_modules(const void *a, const void *b)
{
	uint64_t left = module_address(*(char *const *)a),
		 right = module_address(*(char *const *)b);

	return (left > right) - (left < right);
}

/* A module's size includes data that may lie elsewhere. In address order, overlap is harmless. */
static void put_modules(struct buffer *out, const struct event *first)
{
	struct buffer text = {0};
	VECTOR(char *) lines = {0};
	char *rest;

	if (fs_read(&text, "/proc/modules")) {
		for (char *line = strtok_r((char *)text.data, "\n", &rest); line;
		     line = strtok_r(NULL, "\n", &rest))
			vector_push(&lines, line);
	}
	vector_sort(&lines, compare_modules);
	vector_for_each(line, &lines)
		put_module(out, first, *line);
	vector_free(&lines);
	buffer_free(&text);
}

bool synthesize_kernel(const struct event *first, struct buffer *out)
{
	const char *symbol;
	uint64_t start = find_text_start(&symbol);

	put_build_id(out, KERNEL_NAME, running_kernel_build_id(NULL));
	if (!start)
		return false;

	char *name = string_format("%s%s", KERNEL_NAME, symbol);

	put_mapping(out, first, name, start, UINT64_MAX - start, start);
	put_modules(out, first);
	free(name);
	return true;
}

static int call_bpf(int command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static void put_bpf_program(struct buffer *out, const struct event *first, int fd)
{
	uint64_t addresses[MAX_BPF_FUNCTIONS] = {0};
	uint32_t lengths[MAX_BPF_FUNCTIONS] = {0};
	uint8_t tags[MAX_BPF_FUNCTIONS][BPF_TAG_SIZE] = {0};
	struct bpf_prog_info info = {.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
				     .jited_ksyms = (uintptr_t)addresses,
				     .nr_jited_func_lens = MAX_BPF_FUNCTIONS,
				     .jited_func_lens = (uintptr_t)lengths,
				     .nr_prog_tags = MAX_BPF_FUNCTIONS,
				     .prog_tags = (uintptr_t)tags};
	union bpf_attr query;
	struct buffer name = {0};

	memset(&query, 0, sizeof(query));
	query.info.bpf_fd = (uint32_t)fd;
	query.info.info_len = sizeof(info);
	query.info.info = (uintptr_t)&info;
	if (call_bpf(BPF_OBJ_GET_INFO_BY_FD, &query) != 0)
		return;
	for (size_t i = 0; i < MAX_BPF_FUNCTIONS && addresses[i]; i++) {
		name.size = 0;
		buffer_put_string(&name, "bpf_prog_");
		text_hex_bytes(&name, span_of(tags[i], BPF_TAG_SIZE));
		if (!i && info.name[0])
			text_format(&name, "_%.*s", (int)sizeof(info.name), info.name);
		encode_ksymbol(out, first,
			       &(struct ksymbol_record){.address = addresses[i],
							.length = lengths[i],
							.kind = PERF_RECORD_KSYMBOL_TYPE_BPF,
							.name = buffer_string(&name)});
	}
	buffer_free(&name);
}

void synthesize_bpf_programs(const struct event *first, struct buffer *out)
{
	union bpf_attr query;

	for (uint32_t id = 0;;) {
		memset(&query, 0, sizeof(query));
		query.start_id = id;
		if (call_bpf(BPF_PROG_GET_NEXT_ID, &query) != 0)
			return;
		id = query.next_id;
		memset(&query, 0, sizeof(query));
		query.prog_id = id;

		int fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &query);

		if (fd >= 0) {
			put_bpf_program(out, first, fd);
			(void)close(fd);
		}
	}
}
