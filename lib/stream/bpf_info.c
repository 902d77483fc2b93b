#include "stream/bpf_info.h"

/* As in Linux 5.0. Stock perf refuses an entry that is larger than the struct it was built with. */
#define INFO_SIZE (offsetof(struct bpf_prog_info, prog_tags) + sizeof(uint64_t))

struct bpf_array_fields bpf_array_fields(struct bpf_prog_info *info, enum bpf_array array)
{
	const struct bpf_array_fields all[BPF_ARRAY_COUNT] = {
		[BPF_JITED_INSNS] = {&info->jited_prog_insns, &info->jited_prog_len, 1},
		[BPF_JITED_KSYMS] = {&info->jited_ksyms, &info->nr_jited_ksyms, sizeof(uint64_t)},
		[BPF_JITED_FUNC_LENS] = {&info->jited_func_lens, &info->nr_jited_func_lens,
					 sizeof(uint32_t)},
		[BPF_FUNC_INFO] = {&info->func_info, &info->nr_func_info, info->func_info_rec_size},
		[BPF_LINE_INFO] = {&info->line_info, &info->nr_line_info, info->line_info_rec_size},
		[BPF_JITED_LINE_INFO] = {&info->jited_line_info, &info->nr_jited_line_info,
					 info->jited_line_info_rec_size},
		[BPF_PROG_TAGS] = {&info->prog_tags, &info->nr_prog_tags, BPF_TAG_SIZE},
	};

	return all[array];
}

bool bpf_program_info_read(struct cursor *contents, struct bpf_program_info *program)
{
	uint32_t info_size = cursor_u32(contents), data_size = cursor_u32(contents);
	uint64_t mask = cursor_u64(contents);
	struct span info = cursor_bytes(contents, info_size);
	struct span data = cursor_bytes(contents, data_size);

	*program = (struct bpf_program_info){0};
	if (contents->failed)
		return false;
	memcpy(&program->info, info.data, min_u64(info.size, INFO_SIZE));
	for (enum bpf_array array = 0; array < BPF_ARRAY_COUNT; array++) {
		struct bpf_array_fields fields = bpf_array_fields(&program->info, array);
		struct cursor bytes = cursor_over(data);

		if (!fields.pointer || !(mask >> array & 1))
			continue;
		/* An array that the kernel withheld from perf has a count, but no valid offset. */
		cursor_skip(&bytes, load_u64(fields.pointer));
		program->arrays[array] =
			cursor_bytes(&bytes, (uint64_t)*fields.count * fields.item_size);
	}
	return true;
}

bool bpf_btf_read(struct cursor *contents, uint32_t *id, struct span *btf)
{
	*id = cursor_u32(contents);
	*btf = cursor_bytes(contents, cursor_u32(contents));
	return !contents->failed;
}

void bpf_program_info_put(struct buffer *out, const struct bpf_program_info *program)
{
	struct bpf_prog_info info = program->info;
	struct buffer data = {0};
	uint64_t mask = 0;

	for (enum bpf_array array = 0; array < BPF_ARRAY_COUNT; array++) {
		struct bpf_array_fields fields = bpf_array_fields(&info, array);

		if (!fields.pointer)
			continue;
		mask |= 1U << array;
		store_u64(fields.pointer, data.size);
		if (!program->arrays[array].size)
			*fields.count = 0;
		buffer_put_span(&data, program->arrays[array]);
		buffer_fill(&data, 0, round_up_8(data.size) - data.size);
	}
	buffer_put_u32(out, 1);
	buffer_put_u32(out, INFO_SIZE);
	buffer_put_u32(out, (uint32_t)data.size);
	buffer_put_u64(out, mask);
	buffer_put(out, &info, INFO_SIZE);
	buffer_put_span(out, buffer_span(&data));
	buffer_free(&data);
}

void bpf_btf_put(struct buffer *out, uint32_t id, struct span btf)
{
	buffer_put_u32(out, 1);
	buffer_put_u32(out, id);
	buffer_put_u32(out, (uint32_t)btf.size);
	buffer_put_span(out, btf);
}
