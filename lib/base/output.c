#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"

void output_fail(struct output *output)
{
	if (!output->failed && !(errno == EPIPE && output->reader_may_leave))
		diag_fail("%s: cannot write: %s%s", output->name, strerror(errno),
			  errno == ENOSPC || errno == EDQUOT ? "; free some space and run again"
							     : "");
	output->failed = true;
}

/* Such a path stands for a descriptor that someone else opened; renaming would bypass it. */
static bool names_a_descriptor(const char *path)
{
	return !strncmp(path, "/dev/std", 8) || !strncmp(path, "/dev/fd/", 8) ||
	       !strncmp(path, "/proc/", 6);
}

static int open_temp(struct output *output, mode_t mode)
{
	char *copy = string_copy(output->replaces);
	int fd = -1;

	/* An unnamed file gets its name through /proc. */
	if (access("/proc/self/fd", X_OK) == 0)
		fd = open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	free(copy);
	if (fd < 0) {
		output->temp_path = string_format("%s.XXXXXX", output->replaces);
		fd = mkostemp(output->temp_path, O_CLOEXEC);
	}
	if (fd >= 0)
		(void)fchmod(fd, mode); /* some file systems have no modes */
	return fd;
}

static int open_path(struct output *output, const char *path, enum output_kind kind)
{
	mode_t mode = kind == OUTPUT_STREAM ? 0600 : 0666;
	struct stat older;

	if (stat(path, &older) != 0) {
		output->created = true;
		return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
	}
	if (!S_ISREG(older.st_mode) || names_a_descriptor(path))
		return open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	output->replaces = realpath(path, NULL);
	if (!output->replaces)
		return -1;
	return open_temp(output, kind == OUTPUT_STREAM ? mode : older.st_mode & 0777);
}

static void release(struct output *output)
{
	buffer_free(&output->buffer);
	free(output->replaces);
	free(output->temp_path);
	output->replaces = output->temp_path = NULL;
	output->fd = -1;
}

bool output_open(struct output *output, const char *path, enum output_kind kind)
{
	bool standard = !path || !strcmp(path, "-");

	*output = (struct output){.name = standard ? "standard output" : path};
	output->fd = standard ? STDOUT_FILENO : open_path(output, path, kind);
	if (output->fd < 0) {
		output_fail(output);
	} else if (kind != OUTPUT_TEXT && isatty(output->fd)) {
		diag_fail("binary output is not written to a terminal; "
			  "pipe it into another command, such as pdump, or give -o FILE");
		output->failed = true;
	}
	if (output->failed)
		release(output);
	else
		pipe_enlarge(output->fd);
	return !output->failed;
}

static void write_through(struct output *output, struct span bytes)
{
	if (output->failed)
		return;
	if (write_all(output->fd, bytes))
		output->written += bytes.size;
	else
		output_fail(output);
}

void output_flush(struct output *output)
{
	write_through(output, buffer_span(&output->buffer));
	output->buffer.size = 0;
}

void output_write(struct output *output, struct span bytes)
{
	output_flush(output);
	write_through(output, bytes);
}

static bool name_temp(struct output *output)
{
	char *self = string_format("/proc/self/fd/%d", output->fd);

	output->temp_path =
		string_format("%s.%llx", output->replaces, (unsigned long long)monotonic_ns());

	bool linked = linkat(AT_FDCWD, self, AT_FDCWD, output->temp_path, AT_SYMLINK_FOLLOW) == 0;

	free(self);
	return linked;
}

static bool rename_to_old(const char *path)
{
	char *old = string_format("%s.old", path);
	bool moved = rename(path, old) == 0 || errno == ENOENT;

	free(old);
	return moved;
}

static void publish(struct output *output, bool keep_older)
{
	if ((!output->temp_path && !name_temp(output)) ||
	    (keep_older && !rename_to_old(output->replaces)) ||
	    rename(output->temp_path, output->replaces) != 0) {
		output_fail(output);
		return;
	}
	free(output->replaces);
	free(output->temp_path);
	output->replaces = output->temp_path = NULL;
}

void output_publish_early(struct output *output)
{
	if (output->replaces && !output->failed)
		publish(output, true);
}

/* Some file systems report a failed write only on close, and that must precede the rename. */
static void check_close(struct output *output)
{
	int copy = dup(output->fd);

	if (copy < 0 || close(copy) != 0)
		output_fail(output);
}

void output_close(struct output *output, enum status outcome)
{
	if (output->fd < 0)
		return;
	output_flush(output);
	check_close(output);

	bool failed = output->failed || outcome == STATUS_FAILED;

	if (output->replaces && !failed) {
		bool damaged = outcome == STATUS_DAMAGED;

		publish(output, damaged);
		if (damaged && !output->failed)
			diag_warn("%s: the older file is kept as %s.old", output->name,
				  output->name);
	}
	if (output->temp_path)
		(void)unlink(output->temp_path);
	if (output->created && failed && lseek(output->fd, 0, SEEK_END) == 0)
		(void)unlink(output->name);
	if (output->fd != STDOUT_FILENO && close(output->fd) != 0)
		output_fail(output);
	release(output);
}
