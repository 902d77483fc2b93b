#include "split/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"
#include "split/pattern.h"

/* A failure shows when the file is made. */
static void make_directories(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		(void)mkdir(path, 0777);
		*slash = '/';
	}
}

/* Numbers only rise, so that a name that retention has freed is not given to a newer piece. */
static void choose_name(struct piece_file *file)
{
	struct timespec now;

	(void)clock_gettime(CLOCK_REALTIME, &now);

	char *name = pattern_expand(file->pattern, now.tv_sec);

	if (!file->name || strcmp(name, file->name) != 0) {
		uint64_t highest = pattern_highest_number(file->pattern, name);

		file->sequence = highest ? highest + 1 : 0;
	}
	free(file->name);
	file->name = name;
}

bool piece_file_open(struct piece_file *file)
{
	choose_name(file);
	make_directories(file->name);
	file->draft = pattern_draft(file->name);
	file->output.name = file->name;
	file->output.written = 0;
	file->output.fd = mkostemps(file->draft, (int)strlen(DRAFT_SUFFIX), O_CLOEXEC);
	if (file->output.fd < 0) {
		output_fail(&file->output);
		free(file->draft);
		file->draft = NULL;
		return false;
	}
	(void)flock(file->output.fd, LOCK_EX | LOCK_NB); /* some file systems have no locks */
	return true;
}

static void close_draft(struct piece_file *file)
{
	if (close(file->output.fd) != 0)
		output_fail(&file->output);
	file->output.fd = -1;
	free(file->draft);
	file->draft = NULL;
}

static bool rename_if_free(const char *from, const char *to)
{
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return true;
	/* NFS lacks that, but a link replaces nothing either. */
	return (errno == EINVAL || errno == ENOSYS) && link(from, to) == 0 && unlink(from) == 0;
}

static char *take_name(struct piece_file *file)
{
	for (;;) {
		char *name = pattern_numbered(file->pattern, file->name, file->sequence++);

		if (rename_if_free(file->draft, name))
			return name;
		if (errno != EEXIST)
			output_fail(&file->output);
		free(name);
		if (file->output.failed)
			return NULL;
	}
}

char *piece_file_publish(struct piece_file *file)
{
	struct output *output = &file->output;
	struct timespec times[2];

	output_flush(output);
	/* Retention goes by this time, and the file system's own clock is too coarse for it. */
	(void)clock_gettime(CLOCK_REALTIME, &times[0]);
	times[1] = times[0];
	(void)futimens(output->fd, times);
	if (!output->failed && fdatasync(output->fd) != 0 && errno != EINVAL)
		output_fail(output);

	char *name = output->failed ? NULL : take_name(file);

	if (!name && lseek(output->fd, 0, SEEK_END) == 0)
		(void)unlink(file->draft);
	else if (!name)
		diag_alert("%s: what was written of it is in %s", file->name, file->draft);
	close_draft(file);
	return name;
}

void piece_file_discard(struct piece_file *file)
{
	(void)unlink(file->draft);
	close_draft(file);
}

void piece_file_free(struct piece_file *file)
{
	buffer_free(&file->output.buffer);
	free(file->name);
}
