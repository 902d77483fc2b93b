#include "inject/build_ids.h"

#include "stream/encode.h"

bool build_id_writer_learn(struct build_id_writer *build_ids, const struct build_id *id,
			   const char *path)
{
	size_t known = build_ids->written.keys.count;

	build_ids->key.size = 0;
	buffer_put(&build_ids->key, id->bytes, sizeof(id->bytes));
	buffer_put_string(&build_ids->key, path);
	return intern_add(&build_ids->written, buffer_span(&build_ids->key)) == known;
}

void build_id_writer_add(struct build_id_writer *build_ids, const struct binary *binary,
			 const struct build_id *id, struct buffer *out)
{
	bool in_kernel = binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE;

	if (binary->kind == BINARY_FILE && binary->inode && !binary->build_id.size)
		encode_file_id(out, &(struct mmap_record){.major = binary->major,
							  .minor = binary->minor,
							  .inode = binary->inode,
							  .generation = binary->generation,
							  .build_id = *id,
							  .path = binary->path});
	if (!build_id_writer_learn(build_ids, id, binary->path))
		return;
	if (binary->kind == BINARY_VDSO)
		encode_round_pair(out);
	encode_build_id(out,
			&(struct build_id_record){.pid = -1,
						  .cpumode = in_kernel ? PERF_RECORD_MISC_KERNEL
								       : PERF_RECORD_MISC_USER,
						  .id = *id,
						  .path = binary->path});
}

void build_id_writer_free(struct build_id_writer *build_ids)
{
	intern_free(&build_ids->written);
	buffer_free(&build_ids->key);
}
