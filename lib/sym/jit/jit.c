#include "sym/jit/jit.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "elf/process.h"
#include "sys/fs.h"

#define SEARCH_INTERVAL (20 * NS_PER_MS)
#define POLL_INTERVAL NS_PER_MS
/* The longest time between a runtime's writing a jitdump's header and mapping the file. */
#define CALIBRATION_SLACK (10 * NS_PER_MS)
#define LONGEST_START_UP (3600 * NS_PER_SECOND)
#define SETTLED_SECONDS 2

bool jit_is_dump_path(const char *path)
{
	const char *name = strrchr(path, '/');

	return name && name[1] == 'j' && fnmatch("/jit-*.dump*", name, 0) == 0;
}

/* Takes over `path`. An `inode` other than 0 must be the file's. */
static void try_open(struct jit_file *file, char *path, uint64_t inode)
{
	struct stat status;
	int fd = file->path ? -1 : open_regular_file(path, &status);

	if (fd >= 0 && (!inode || inode == status.st_ino)) {
		file->fd = fd;
		file->path = path;
		return;
	}
	if (fd >= 0)
		(void)close(fd);
	free(path);
}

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

static void search_dump(struct jit *jit, const struct locator *locator,
			const struct process *process, bool is_local)
{
	address_space_for_each(mapping, &process->space) {
		const struct binary *binary = mapping->binary;

		if (!jit_is_dump_path(binary->path))
			continue;
		if (*locator->paths.root)
			try_open(&jit->dump,
				 string_format("%s%s", locator->paths.root, binary->path), 0);
		if (!is_local)
			continue;
		try_open(&jit->dump, proc_root_path(process->pid, binary->path), binary->inode);
		try_open(&jit->dump,
			 proc_map_files_path(process->pid, mapping->start, mapping->end),
			 binary->inode);
		try_open(&jit->dump, string_copy(binary->path), binary->inode);
	}
}

/* These files are named by pid alone, so local ones are not used for another host's recording. */
static void search_files(struct jit *jit, const struct locator *locator,
			 const struct process *process)
{
	bool is_local = recorded_host_name(&locator->host) != DIFFERENT;

	if (!jit->dump.path)
		search_dump(jit, locator, process, is_local);
	if (*locator->paths.root)
		try_open(&jit->map,
			 string_format("%s/tmp/perf-%d.map", locator->paths.root, process->pid), 0);
	if (jit->map.path || !is_local)
		return;

	long namespace_pid = namespace_pid_of(process->pid);

	if (namespace_pid && namespace_pid != process->pid)
		try_open(&jit->map,
			 string_format("/proc/%d/root/tmp/perf-%ld.map", process->pid,
				       namespace_pid),
			 0);
	try_open(&jit->map,
		 string_format("/proc/%d/root/tmp/perf-%d.map", process->pid, process->pid), 0);
	try_open(&jit->map, string_format("/tmp/perf-%d.map", process->pid), 0);
}

/* A last line without its line feed is whole only if no one is still writing it. */
static bool is_writer_done(const struct stat *status, int32_t pid)
{
	return time(NULL) - status->st_mtime > SETTLED_SECONDS || !namespace_pid_of(pid);
}

static void read_more(struct jit_file *file, bool is_map, int32_t pid)
{
	struct stat status;

	if (!file->path || fstat(file->fd, &status) != 0 ||
	    (uint64_t)status.st_size == file->seen_size)
		return;
	if ((uint64_t)status.st_size < file->seen_size) {
		jit_code_free(&file->code);
		file->offset = 0;
	}
	file->seen_size = (uint64_t)status.st_size;

	uint8_t *window = memory_alloc(JIT_WINDOW);
	struct span bytes = {0};

	for (uint64_t used = 1; used && file->offset < file->seen_size; file->offset += used) {
		bytes = span_of(window, min_u64(file->seen_size - file->offset, JIT_WINDOW));
		if (!read_all_at(file->fd, window, bytes.size, file->offset))
			bytes.size = 0;
		used = is_map ? jit_parse_map(&file->code, bytes)
			      : jit_parse_dump(&file->code, bytes);
	}
	file->has_tail = file->offset != file->seen_size;
	if (is_map && file->has_tail && is_writer_done(&status, pid))
		jit_parse_map_line(&file->code, bytes);
	free(window);
}

static bool is_due(uint64_t last, uint64_t now, uint64_t interval)
{
	return now - last >= interval && now > last;
}

static void poll_files(struct jit *jit, const struct locator *locator,
		       const struct sample_context *context)
{
	/* Wall time must pass too: an old recording goes by faster than any file could appear. */
	if (!jit->searched || (is_due(jit->searched_at, context->time, SEARCH_INTERVAL) &&
			       is_due(jit->searched_at_wall, monotonic_ns(), SEARCH_INTERVAL))) {
		jit->searched = true;
		jit->searched_at_wall = monotonic_ns();
		jit->searched_at = context->time;
		search_files(jit, locator, context->process);
	}
	jit->polled_at = context->time;
	read_more(&jit->dump, false, context->process->pid);
	read_more(&jit->map, true, context->process->pid);
}

/* If the clocks differ, the header's time is taken to be that of the file's MMAP record. */
static struct jit_match find_in_dump(const struct jit *jit, const struct locator *locator,
				     uint64_t address, uint64_t time)
{
	const struct jit_code *code = &jit->dump.code;

	if (code->counts_cycles || !time)
		return jit_code_find(code, address, 0, UINT64_MAX);
	if (recorded_host_clock_is_monotonic(&locator->host))
		return jit_code_find(code, address, time, 0);
	if (jit->dump_mapped_at && code->header_time &&
	    code->first_time - code->header_time < LONGEST_START_UP)
		return jit_code_find(code, address, time - jit->dump_mapped_at + code->header_time,
				     CALIBRATION_SLACK);
	return jit_code_find(code, address, 0, UINT64_MAX);
}

static struct jit_match find(struct jit *jit, const struct locator *locator, uint64_t address,
			     uint64_t time)
{
	struct jit_match match = find_in_dump(jit, locator, address, time);

	if (match.function)
		return match;
	match = jit_code_find(&jit->map.code, address, 0, UINT64_MAX);
	jit->was_ambiguous |= match.is_ambiguous;
	return (struct jit_match){.function = match.function};
}

static const char *reason_for_no_name(const struct jit *jit, const struct locator *locator)
{
	if (jit->dump.path && jit->dump.has_tail && !jit->dump.code.broken)
		return "the process's jitdump ends in the middle of a record";
	if (jit->map.path || jit->dump.path)
		return "the process did not announce code at their addresses";
	if (recorded_host_name(&locator->host) == DIFFERENT)
		return "generated code from another host; run pinject --symbols where you record, "
		       "or give its files with --symfs";
	return "generated code with no map file or jitdump; have the runtime write one";
}

void jit_find(struct jit *jit, struct locator *locator, const struct sample_context *context,
	      uint64_t ip, bool is_return, struct lookup_result *result)
{
	if (!jit->searched || is_due(jit->polled_at, context->time, POLL_INTERVAL))
		poll_files(jit, locator, context);

	struct jit_match match = find(jit, locator, ip - is_return, context->time);

	if (!match.function && (!context->time || jit->polled_at != context->time)) {
		poll_files(jit, locator, context);
		match = find(jit, locator, ip - is_return, context->time);
	}
	if (match.is_ambiguous) {
		result->reason = "several functions lay at their addresses in turn; "
				 "record with -k mono to tell them apart";
	} else if (match.function) {
		result->symbol = match.function->name;
		result->offset = ip - match.function->start;
		result->size = match.function->size;
		result->binding = STB_GLOBAL;
	} else {
		result->reason = reason_for_no_name(jit, locator);
	}
}

static void close_file(struct jit_file *file, const char *parts)
{
	if (!file->path)
		return;
	if (file->code.broken)
		diag_warn("%s: damaged (at byte %" PRIu64 "); the names after that are lost",
			  file->path, file->offset);
	else if (file->code.malformed)
		diag_warn("%s: skipped %" PRIu64 " damaged %s", file->path, file->code.malformed,
			  parts);
	(void)close(file->fd);
	free(file->path);
	jit_code_free(&file->code);
}

void jit_close(struct jit *jit)
{
	if (jit->was_ambiguous)
		diag_warn("%s: several functions had one address, and the last was taken; "
			  "a jitdump tells them apart",
			  jit->map.path);
	close_file(&jit->map, "lines");
	close_file(&jit->dump, "records");
}
