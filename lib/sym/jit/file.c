#include "sym/jit/file.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "sys/procfs.h"

#define SETTLED_SECONDS 2

static _Atomic uint64_t held_open;

static bool may_hold_another(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && held_open < limit.rlim_cur / 4;
}

static int open_inode(const char *path, uint64_t inode)
{
	struct stat status;
	int fd = open_regular_file(path, &status);

	if (fd < 0 || status.st_ino == inode)
		return fd;
	(void)close(fd);
	return -1;
}

void jit_file_open(struct jit_file *file, char *path, const struct stat *status, bool is_map)
{
	int fd = file->path ? -1 : open_inode(path, status->st_ino);

	if (fd < 0) {
		free(path);
		return;
	}
	*file = (struct jit_file){
		.path = path, .fd = -1, .inode = status->st_ino, .is_map = is_map};
	if (may_hold_another()) {
		file->fd = fd;
		held_open++;
	} else {
		(void)close(fd);
	}
}

/* A last line without its line feed is whole only if no one is still writing it. */
static bool is_writer_done(const struct stat *status, int32_t pid)
{
	return time(NULL) - status->st_mtime > SETTLED_SECONDS || !procfs_thread_is_alive(pid);
}

static void parse_rest(struct jit_file *file, int fd, const struct stat *status, int32_t pid)
{
	uint8_t *window = memory_alloc(JIT_WINDOW);
	struct span bytes = {0};

	if ((uint64_t)status->st_size < file->seen_size) {
		jit_code_free(&file->code);
		file->offset = 0;
	}
	file->seen_size = (uint64_t)status->st_size;
	for (uint64_t used = 1; used && file->offset < file->seen_size; file->offset += used) {
		bytes = span_of(window, min_u64(file->seen_size - file->offset, JIT_WINDOW));
		if (!read_all_at(fd, window, bytes.size, file->offset))
			bytes.size = 0;
		file->code.file_offset = file->offset;
		used = file->is_map ? jit_parse_map(&file->code, bytes)
				    : jit_parse_dump(&file->code, bytes);
	}
	file->has_tail = file->offset != file->seen_size;
	if (file->is_map && file->has_tail && is_writer_done(status, pid))
		jit_parse_map_line(&file->code, bytes);
	free(window);
}

void jit_file_read(struct jit_file *file, int32_t pid)
{
	struct stat status;

	if (!file->path || (file->fd < 0 ? stat(file->path, &status) : fstat(file->fd, &status)) ||
	    (uint64_t)status.st_size == file->seen_size)
		return;

	int fd = file->fd < 0 ? open_inode(file->path, file->inode) : file->fd;

	if (fd >= 0)
		parse_rest(file, fd, &status, pid);
	if (fd != file->fd)
		(void)close(fd);
}

void jit_file_read_at(const struct jit_file *file, uint64_t offset, size_t size, struct buffer *out)
{
	int fd = file->fd < 0 ? open_inode(file->path, file->inode) : file->fd;

	if (fd >= 0 && !read_all_at(fd, buffer_extend(out, size), size, offset))
		out->size -= size;
	if (fd != file->fd)
		(void)close(fd);
}

void jit_file_close(struct jit_file *file)
{
	if (!file->path)
		return;
	if (file->code.broken)
		diag_warn("%s: damaged (at byte %" PRIu64 "); the names after that are lost",
			  file->path, file->offset);
	else if (file->code.malformed)
		diag_warn("%s: skipped %" PRIu64 " damaged %s", file->path, file->code.malformed,
			  file->is_map ? "lines" : "records");
	if (file->fd >= 0) {
		(void)close(file->fd);
		held_open--;
	}
	free(file->path);
	jit_code_free(&file->code);
}
