#include "sym/jit/jit.h"

#include <fcntl.h>

#include "base/diag.h"
#include "base/io.h"
#include "elf/process.h"
#include "sym/jit/owner.h"
#include "sys/fs.h"

#define SEARCH_INTERVAL (20 * NS_PER_MS)
#define POLL_INTERVAL NS_PER_MS
/* The longest time between a runtime's writing a jitdump's header and mapping the file. */
#define CALIBRATION_SLACK (10 * NS_PER_MS)
#define LONGEST_START_UP (3600 * NS_PER_SECOND)

/* A live process's pid in its own pid namespace, or 0. */
static long namespace_pid_of(int32_t pid)
{
	char *text = fs_text(AT_FDCWD, "/proc/%d/status", pid);
	char *line = text ? strstr(text, "\nNSpid:") : NULL;
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
	long own = last ? strtol(last, NULL, 10) : 0;

	free(text);
	return own;
}

/* Takes over `path`. An `inode` other than 0 must be the file's. */
static void try_path(struct jit *jit, struct jit_file *file, char *path, uint64_t inode)
{
	struct stat status;

	if (!file->path && stat(path, &status) == 0 && (!inode || inode == status.st_ino))
		jit_file_open(file, path, &status, file == &jit->map);
	else
		free(path);
}

static void search_dump(struct jit *jit, bool is_local)
{
	const struct mapping *mapping = &jit->image->jitdump;
	const struct binary *binary = mapping->binary;
	const char *root = jit->locator->paths.root;
	int32_t pid = jit->image->pid;

	if (*root)
		try_path(jit, &jit->dump, string_format("%s%s", root, binary->path), 0);
	if (!is_local)
		return;
	if (binary->inode)
		try_path(jit, &jit->dump, string_copy(binary->path), binary->inode);
	try_path(jit, &jit->dump, proc_root_path(pid, binary->path), binary->inode);
	try_path(jit, &jit->dump, proc_map_files_path(pid, mapping->start, mapping->end),
		 binary->inode);
	try_path(jit, &jit->dump, string_copy(binary->path), binary->inode);
}

/* Takes over `path`. */
static void try_local_map(struct jit *jit, char *path, uint64_t time)
{
	struct stat status;

	if (!jit->map.path && stat(path, &status) == 0 &&
	    !(jit->map_refused = jit_map_is_foreign(&jit->locator->host, jit->lookahead, jit->image,
						    time, &status)))
		jit_file_open(&jit->map, path, &status, true);
	else
		free(path);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat one, other;

	return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

/* The process's own /tmp comes first. If that is ours, our path is taken, as it outlasts /proc's.
 */
static void search_local_map(struct jit *jit, uint64_t time)
{
	int32_t pid = jit->image->pid;
	long namespace_pid = namespace_pid_of(pid);
	char *ours = string_format("/tmp/perf-%d.map", pid);

	if (namespace_pid && namespace_pid != pid)
		try_local_map(jit,
			      string_format("/proc/%d/root/tmp/perf-%ld.map", pid, namespace_pid),
			      time);
	if (namespace_pid) {
		char *its = proc_root_path(pid, ours);

		if (is_same_file(its, ours))
			free(its);
		else
			try_local_map(jit, its, time);
	}
	try_local_map(jit, ours, time);
}

/* These files are named by pid alone, so local ones are not used for another host's recording. */
static void search_files(struct jit *jit, uint64_t time)
{
	const char *root = jit->locator->paths.root;
	bool is_local = recorded_host_name(&jit->locator->host) != DIFFERENT;

	jit->searched = true;
	jit->searched_at_wall = monotonic_ns();
	jit->searched_at = time;
	jit->searched_dump = jit->image->jitdump.binary;
	if (!jit->dump.path && jit->image->jitdump.binary)
		search_dump(jit, is_local);
	if (*root)
		try_path(jit, &jit->map, string_format("%s/tmp/perf-%d.map", root, jit->image->pid),
			 0);
	if (!jit->map.path && is_local)
		search_local_map(jit, time);
}

static bool is_due(uint64_t last, uint64_t now, uint64_t interval)
{
	return now - last >= interval && now > last;
}

static void poll_files(struct jit *jit, uint64_t time)
{
	/* Wall time must pass too: an old recording goes by faster than any file could appear. */
	if (!jit->searched || (is_due(jit->searched_at, time, SEARCH_INTERVAL) &&
			       is_due(jit->searched_at_wall, monotonic_ns(), SEARCH_INTERVAL)))
		search_files(jit, time);
	jit->polled_at = max_u64(jit->polled_at, time);
	jit_file_read(&jit->dump, jit->image->pid);
	jit_file_read(&jit->map, jit->image->pid);
}

void jit_refresh(struct jit *jit, uint64_t time)
{
	jit->searched = false;
	poll_files(jit, time);
}

/* If the clocks differ, the header's time is taken to be that of the file's MMAP record. */
static struct jit_match find_in_dump(const struct jit *jit, uint64_t address, uint64_t time)
{
	const struct jit_code *code = &jit->dump.code;

	if (code->counts_cycles || !time)
		return jit_code_find(code, address, 0, UINT64_MAX);
	if (recorded_host_clock_is_monotonic(&jit->locator->host))
		return jit_code_find(code, address, time, 0);
	if (jit->image->jitdump_mapped_at && code->header_time &&
	    code->first_time - code->header_time < LONGEST_START_UP)
		return jit_code_find(code, address,
				     time - jit->image->jitdump_mapped_at + code->header_time,
				     CALIBRATION_SLACK);
	return jit_code_find(code, address, 0, UINT64_MAX);
}

static struct jit_match find(struct jit *jit, uint64_t address, uint64_t time)
{
	struct jit_match match = find_in_dump(jit, address, time);

	if (match.function)
		return match;
	match = jit_code_find(&jit->map.code, address, 0, UINT64_MAX);
	jit->was_ambiguous |= match.is_ambiguous;
	return (struct jit_match){.function = match.function};
}

static const char *reason_for_no_name(const struct jit *jit)
{
	if (jit->dump.path && jit->dump.has_tail && !jit->dump.code.broken)
		return "the process's jitdump ends in the middle of a record";
	if (jit->map.path || jit->dump.path)
		return "the process did not announce code at their addresses";
	if (jit->map_refused)
		return jit->map_refused;
	if (recorded_host_name(&jit->locator->host) == DIFFERENT)
		return "generated code from another host; run pinject --symbols where you record, "
		       "or give its files with --symfs";
	return "generated code with no map file or jitdump; have the runtime write one";
}

const struct jit_function *jit_find(struct jit *jit, uint64_t address, uint64_t time,
				    const char **reason)
{
	jit->searched &= jit->searched_dump == jit->image->jitdump.binary;
	if (!jit->searched || is_due(jit->polled_at, time, POLL_INTERVAL))
		poll_files(jit, time);

	struct jit_match match = find(jit, address, time);

	if (!match.function && (!time || jit->polled_at < time)) {
		poll_files(jit, time);
		match = find(jit, address, time);
	}
	if (match.function && !match.is_ambiguous)
		return match.function;
	*reason = match.is_ambiguous ? "several functions lay at their addresses in turn; "
				       "record with -k mono to tell them apart"
				     : reason_for_no_name(jit);
	return NULL;
}

void jit_check_exit(const struct jit *jit)
{
	struct stat status;

	if (jit->map.path && !*jit->locator->paths.root && stat(jit->map.path, &status) == 0 &&
	    jit_map_is_later(&jit->locator->host, jit->image->ended, &status))
		diag_alert(
			"%s: written after the process had exited, so its names may be another's; "
			"read the recording from a file, not a pipe, to leave them out",
			jit->map.path);
}

void jit_close(struct jit *jit)
{
	if (jit->was_ambiguous)
		diag_warn("%s: several functions had one address, and the last was taken; "
			  "a jitdump tells them apart",
			  jit->map.path);
	jit_file_close(&jit->map);
	jit_file_close(&jit->dump);
}
