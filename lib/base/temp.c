#include "base/temp.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"

static const char *chosen_temp_directory;

void temp_set_directory(const char *directory)
{
	chosen_temp_directory = directory;
}

const char *temp_directory(void)
{
	const char *directory = chosen_temp_directory ? chosen_temp_directory : getenv("TMPDIR");

	return directory && *directory ? directory : "/tmp";
}

void temp_report_failure(void)
{
	diag_fail("%s: cannot use a temporary file: %s; point TMPDIR at a directory with room",
		  temp_directory(), strerror(errno));
}

int temp_open(void)
{
	int fd = open(temp_directory(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0)
		return fd;

	char *path = string_format("%s/perfpipe-XXXXXX", temp_directory());

	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		temp_report_failure();
	else
		(void)unlink(path);
	free(path);
	return fd;
}
