#include "record/bpf_query.h"

#include <sys/syscall.h>
#include <unistd.h>

/* These commands all take an id as their first field, and BPF_PROG_GET_NEXT_ID gives one back. */
static int call_with_id(int command, uint32_t *id)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.start_id = *id;

	int result = (int)syscall(SYS_bpf, command, &attr, sizeof(attr));

	*id = attr.next_id;
	return result;
}

static bool get_info(int fd, void *info, size_t size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = (uint32_t)fd;
	attr.info.info_len = (uint32_t)size;
	attr.info.info = (uintptr_t)info;
	return syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr)) == 0;
}

uint32_t bpf_query_next(uint32_t id)
{
	return call_with_id(BPF_PROG_GET_NEXT_ID, &id) == 0 ? id : 0;
}

/* `sizes` is the kernel's first answer, from which the second question is made. */
static bool get_arrays(int fd, struct bpf_prog_info *sizes, struct bpf_program_info *program,
		       struct buffer *storage)
{
	struct bpf_prog_info *info = &program->info;
	size_t total = 0;

	info->func_info_rec_size = sizes->func_info_rec_size;
	info->line_info_rec_size = sizes->line_info_rec_size;
	info->jited_line_info_rec_size = sizes->jited_line_info_rec_size;
	for (enum bpf_array array = 0; array < BPF_ARRAY_COUNT; array++) {
		struct bpf_array_fields known = bpf_array_fields(sizes, array);

		program->arrays[array].size =
			known.pointer ? (size_t)*known.count * known.item_size : 0;
		total += program->arrays[array].size;
	}
	storage->size = 0;
	buffer_fill(storage, 0, total + 1);

	const uint8_t *next = storage->data;

	for (enum bpf_array array = 0; array < BPF_ARRAY_COUNT; array++) {
		struct bpf_array_fields fields = bpf_array_fields(info, array);

		program->arrays[array].data = next;
		if (!program->arrays[array].size)
			continue;
		*fields.count = *bpf_array_fields(sizes, array).count;
		store_u64(fields.pointer, (uintptr_t)next);
		next += program->arrays[array].size;
	}
	if (!get_info(fd, info, sizeof(*info)))
		return false;
	/* The kernel clears the pointers to what would show its addresses, if it hides those. */
	for (enum bpf_array array = 0; array < BPF_ARRAY_COUNT; array++) {
		if (program->arrays[array].size && !load_u64(bpf_array_fields(info, array).pointer))
			program->arrays[array].size = 0;
	}
	return true;
}

bool bpf_query_program(uint32_t id, struct bpf_program_info *program, struct buffer *storage)
{
	int fd = call_with_id(BPF_PROG_GET_FD_BY_ID, &id);
	struct bpf_prog_info sizes;

	if (fd < 0)
		return false;
	memset(&sizes, 0, sizeof(sizes));
	memset(program, 0, sizeof(*program));

	bool found =
		get_info(fd, &sizes, sizeof(sizes)) && get_arrays(fd, &sizes, program, storage);

	(void)close(fd);
	return found;
}

void bpf_query_btf(uint32_t id, struct buffer *btf)
{
	int fd = call_with_id(BPF_BTF_GET_FD_BY_ID, &id);
	struct bpf_btf_info sizes = {0};

	btf->size = 0;
	if (fd < 0)
		return;
	if (get_info(fd, &sizes, sizeof(sizes))) {
		struct bpf_btf_info info = {.btf_size = sizes.btf_size};

		buffer_fill(btf, 0, sizes.btf_size);
		info.btf = (uintptr_t)btf->data;
		if (!get_info(fd, &info, sizeof(info)))
			btf->size = 0;
	}
	(void)close(fd);
}
