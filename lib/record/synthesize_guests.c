/* The part of record/synthesize.h that describes the kernels of guests. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "base/parse.h"
#include "record/synthesize.h"
#include "sym/kernel/guest_files.h"
#include "sys/fs.h"

/* Returns NULL, or what is wrong with the file. */
static const char *read_symbols(const char *path, struct kallsyms *symbols)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int error = fd >= 0 && kallsyms_read(symbols, fd) ? 0 : errno;

	if (fd >= 0)
		(void)close(fd);
	if (error && error != EINVAL)
		return open_error_text(error);
	if (error || symbols->malformed_lines == symbols->line_count)
		return "it is not a kallsyms file; if it is on sshfs, mount with -o direct_io";
	return symbols->has_addresses ? NULL
				      : "it hides its addresses; read it as the guest's root";
}

/* A folder may be that of a guest which has ended, so only the options' own files must be good. */
static bool put_guest(const struct guest_options *options, int32_t pid, const struct event *first,
		      struct buffer *out)
{
	struct guest_files files = guest_files_of(options, pid);
	struct kallsyms symbols = {0};
	const struct guest_description guest = {pid, &files, &symbols, first, out};
	const char *path = files.kallsyms, *fault = path ? read_symbols(path, &symbols) : NULL;

	if (!fault) {
		guest_describe_kernel(&guest);
		path = files.modules;
		fault = guest_describe_modules(&guest) ? NULL : open_error_text(errno);
	}
	if (fault)
		(files.root ? diag_warn : diag_fail)("%s: %s", path, fault);
	kallsyms_free(&symbols);
	guest_files_free(&files);
	return !fault;
}

static bool put_mounted(const struct guest_options *options, const struct event *first,
			struct buffer *out)
{
	strlist names = fs_list(AT_FDCWD, options->mount, "[1-9]*");
	bool found = false;

	vector_for_each(name, &names) {
		uint64_t pid;

		if (parse_number(*name, &pid) && pid <= INT32_MAX)
			found |= put_guest(options, (int32_t)pid, first, out);
	}
	strlist_free(&names);
	if (!found)
		diag_fail("%s: no guest is mounted there; --guestmount needs PID/proc/kallsyms for "
			  "the pid of each process that runs one",
			  options->mount);
	return found;
}

bool synthesize_guests(const struct guest_options *options, const struct event *first,
		       struct buffer *out)
{
	if (options->mount && !put_mounted(options, first, out))
		return false;
	return !(options->kallsyms || options->modules || options->vmlinux) ||
	       put_guest(options, DEFAULT_GUEST_PID, first, out);
}
