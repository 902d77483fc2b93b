#include "inject/build_ids.h"

#include "stream/encode.h"

bool announcer_learn(struct announcer *announcer, const struct build_id *id, const char *path)
{
	size_t known = announcer->announced.keys.count;

	announcer->key.size = 0;
	buffer_put(&announcer->key, id->bytes, sizeof(id->bytes));
	buffer_put_string(&announcer->key, path);
	return intern_add(&announcer->announced, buffer_span(&announcer->key)) == known;
}

void build_marks_before_vdso_id(struct buffer *out)
{
	build_finished_round(out, RECORD_FINISHED_ROUND);
	build_finished_round(out, RECORD_FINISHED_ROUND);
}

void announcer_build(struct announcer *announcer, const struct binary *binary,
		     const struct build_id *id, struct buffer *out)
{
	bool in_kernel = binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE;

	if (binary->kind == BINARY_FILE && binary->inode && !binary->build_id.size)
		build_file_id(out, &(struct mmap_record){.major = binary->major,
							 .minor = binary->minor,
							 .inode = binary->inode,
							 .generation = binary->generation,
							 .build_id = *id,
							 .path = binary->path});
	if (!announcer_learn(announcer, id, binary->path))
		return;
	if (binary->kind == BINARY_VDSO)
		build_marks_before_vdso_id(out);
	build_build_id(out, &(struct build_id_record){.pid = -1,
						      .cpumode = in_kernel ? PERF_RECORD_MISC_KERNEL
									   : PERF_RECORD_MISC_USER,
						      .id = *id,
						      .path = binary->path});
}

void announcer_free(struct announcer *announcer)
{
	intern_free(&announcer->announced);
	buffer_free(&announcer->key);
}
