#include "stream/read/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "stream/bounds.h"

#define VANISHED (-2) /* in place of a descriptor */
#define MOST_SPARE_BYTES 64

static void close_input(struct inputs *inputs)
{
	if (inputs->ring_file)
		source_close(inputs->ring_file);
	inputs->ring_file = NULL;
	while (inputs->source)
		inputs->source = source_close(inputs->source);
	vector_for_each(path, &inputs->ring_files)
		free(*path);
	vector_free(&inputs->ring_files);
	inputs->next_ring_file = 0;
}

static int is_ring_file(const struct dirent *entry)
{
	const char *number = entry->d_name + strlen("data.");

	return strncmp(entry->d_name, "data.", strlen("data.")) == 0 && *number &&
	       !number[strspn(number, "0123456789")];
}

static void list_ring_files(struct inputs *inputs, const char *directory)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, is_ring_file, versionsort);

	for (int i = 0; i < count; i++) {
		vector_push(&inputs->ring_files,
			    string_format("%s/%s", directory, entries[i]->d_name));
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

/* Reports its own failure. */
static int open_path(struct inputs *inputs, struct input_path input)
{
	const char *path = input.name;
	/* A FIFO's writer is then awaited in poll(), which the timer of a stop signal can end. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat status;

	if (fd < 0 && errno == ENOENT && input.may_vanish) {
		diag_warn("%s: skipped, as it was removed before its turn came", path);
		return VANISHED;
	}
	if (fd < 0) {
		diag_fail("%s: cannot open: %s", path, strerror(errno));
		return -1;
	}
	if (fstat(fd, &status) != 0 || !S_ISDIR(status.st_mode))
		return fd;

	int data = openat(fd, "data", O_RDONLY | O_CLOEXEC);

	if (data < 0)
		diag_fail("%s: a directory, but not a recording: cannot open its data file: %s",
			  path, strerror(errno));
	else
		list_ring_files(inputs, path);
	(void)close(fd);
	return data;
}

static void open_next_input(struct inputs *inputs)
{
	struct input_path next = inputs->paths.items[inputs->next_path++];
	const char *path = next.name;
	bool is_given = inputs->given_fd >= 0, is_standard = !is_given && strcmp(path, "-") == 0;
	int fd = is_given ? inputs->given_fd : is_standard ? STDIN_FILENO : open_path(inputs, next);

	inputs->context.name = is_standard ? "standard input" : path;
	inputs->from_stdin = is_standard;
	inputs->context.abandoned = false;
	inputs->context.damage_count = 0;
	inputs->wrapper_depth = 0;
	inputs->source_is_fresh = true;
	if (is_standard && isatty(fd))
		diag_fail(
			"standard input is a terminal; name a recording, or pipe one in from pcap-record");
	else if (fd >= 0)
		inputs->source = source_open(&inputs->context, fd, !is_given && !is_standard);
	inputs->context.any_failure |= !inputs->source && fd != VANISHED;
}

/* perf numbers the files from 0 and writes even the empty ones. */
static void check_no_ring_file_is_missing(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->ring_files.count; i++) {
		if (strtoull(strrchr(inputs->ring_files.items[i], '.') + 1, NULL, 10) > i) {
			source_damaged(
				inputs->source,
				"its file data.%zu is missing, and with it that ring's records; "
				"copy the whole directory",
				i);
			return;
		}
	}
}

static bool begin_stream(struct inputs *inputs, struct start start)
{
	struct stream_header *header = inputs->header;

	header->foreign_byte_order = start.swap;
	header->input = inputs->context.name;
	header->from_stdin = inputs->from_stdin;
	header->dense = start.dense;
	header->file_mode = start.form == START_FILE;
	inputs->file = (struct file_layout){0};
	inputs->last_was_packed = false;
	spool_free(&inputs->preamble);
	if (start.form == START_PIPE) {
		framer_start_pipe(&inputs->framer, inputs->source, header, start.swap);
		return true;
	}
	if (!file_read_preamble(inputs->source, start.swap, &inputs->file, &inputs->preamble))
		return false;
	if (inputs->preamble.failed)
		inputs->context.incomplete = inputs->context.any_failure = true;
	if (inputs->file.has_ring_files && !inputs->ring_files.count)
		source_damaged(
			inputs->source,
			"this is only the index of a --threads recording, "
			"whose samples are in data.N files; give the directory that holds them all");
	/* A killed recorder wrote no features, so nothing says that the other files belong. */
	inputs->file.has_ring_files |=
		inputs->file.data_end == UINT64_MAX && inputs->ring_files.count;
	if (inputs->file.has_ring_files)
		check_no_ring_file_is_missing(inputs);
	framer_start_bare(&inputs->framer, inputs->source, start.swap, inputs->file.data_end);
	return true;
}

static void enter_wrapper(struct inputs *inputs, enum wrapper wrapper)
{
	if (inputs->wrapper_depth++ == LIMIT_WRAPPERS)
		source_refuse(inputs->source,
			      "gzip or zstd wrappers are nested past the limit of %d",
			      LIMIT_WRAPPERS);
	inputs->source = source_stack(inputs->source, unwrapper_create(wrapper));
	inputs->source_is_fresh = true;
}

bool inputs_find_stream(struct inputs *inputs)
{
	while (!inputs->context.stopped) {
		if (inputs->found.form)
			return true;
		if (!inputs->source) {
			close_input(inputs);
			if (inputs->next_path == inputs->paths.count)
				return false;
			open_next_input(inputs);
			continue;
		}

		struct start start = start_find(inputs->source, inputs->source_is_fresh);

		inputs->source_is_fresh = false;
		if (start.form == START_WRAPPER) {
			enter_wrapper(inputs, start.wrapper);
		} else if (start.form == START_NONE) {
			inputs->source = source_close(inputs->source);
			inputs->wrapper_depth--;
		} else {
			inputs->found = start;
		}
	}
	return false;
}

bool inputs_next_stream(struct inputs *inputs)
{
	inputs->context.incomplete = false;
	while (!inputs->in_stream && inputs_find_stream(inputs)) {
		inputs->in_stream = begin_stream(inputs, inputs->found);
		inputs->found = (struct start){0};
	}
	return inputs->in_stream && !inputs->context.stopped;
}

/*
 * perf can fail to flush its compressor at the end of an otherwise whole recording. Unlike a
 * truncated stream, such a one has something after the last compressed record.
 */
static void end_compressed_data(struct inputs *inputs)
{
	bool finished =
		inputs->header->file_mode || (!inputs->last_was_packed && !inputs->header->sealed);

	if (inflater_has_remainder(&inputs->inflater) && !inputs->context.incomplete &&
	    !source_is_stopped(inputs->source)) {
		if (finished)
			diag_warn("%s: its recorder left the last compressed record unfinished, "
				  "so the last few samples are missing",
				  inputs->context.name);
		else
			source_damaged(inputs->source,
				       "cut short inside compressed data (at byte %llu); "
				       "every whole record before that was read",
				       (unsigned long long)source_offset(inputs->source));
	}
	inflater_free(&inputs->inflater);
}

static bool open_next_ring_file(struct inputs *inputs)
{
	if (inputs->ring_file)
		source_close(inputs->ring_file);
	inputs->ring_file = NULL;
	inputs->context.name = inputs->header->input;
	while (inputs->file.has_ring_files && inputs->next_ring_file < inputs->ring_files.count &&
	       !source_is_stopped(inputs->source)) {
		const char *path = inputs->ring_files.items[inputs->next_ring_file++];
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		if (fd < 0) {
			source_damaged(inputs->source,
				       "cannot open %s: %s; its records are missing", path,
				       strerror(errno));
			continue;
		}
		inputs->context.name = path;
		inputs->ring_file = source_open(&inputs->context, fd, true);
		framer_start_bare(&inputs->framer, inputs->ring_file,
				  inputs->header->foreign_byte_order, UINT64_MAX);
		return true;
	}
	return false;
}

static bool next_expanded(struct inputs *inputs, struct record *record)
{
	inputs->inflater.source = inputs->framer.source;
	inputs->inflater.header = inputs->header;
	inputs->inflater.dense_tables = &inputs->dense_tables;
	while (!inflater_next(&inputs->inflater, record)) {
		if (!framer_next(&inputs->framer, record))
			return false;
		if (inputs->framer.gap)
			inflater_skip_gap(&inputs->inflater);
		inputs->framer.gap = false;
		inputs->last_was_packed = inflater_takes(&inputs->inflater, record);
		if (!inputs->last_was_packed)
			break;
		inflater_feed(&inputs->inflater, record);
	}
	return true;
}

/*
 * Some writers leave a few bytes after the last feature that no section accounts for, and dd and
 * tar pad with zeros. Anything else may be what is left of another recording, and counts as damage.
 */
static void leave_file(struct inputs *inputs)
{
	struct source *source = inputs->source;

	if (inputs->file.data_end == UINT64_MAX) { /* a killed recorder's file has no known end */
		if (!start_is_next(source))
			start_skip_to_next(source);
		return;
	}
	source_seek(source, inputs->file.end);
	while (source_need(source, 1) && !*source->at)
		source->at++;
	if (start_is_next(source))
		return;

	bool is_near_end = !source_need(source, MOST_SPARE_BYTES + START_SIZE);
	struct span rest = source_view(source);

	for (size_t spare = 1; spare <= min_u64(rest.size, MOST_SPARE_BYTES); spare++) {
		if (start_at(span_of(rest.data + spare, rest.size - spare)).form ||
		    (is_near_end && spare == rest.size &&
		     (spare < 8 || !is_text(span_of(rest.data, 8))))) {
			source->at += spare;
			return;
		}
	}
}

bool inputs_next(struct inputs *inputs, struct record *record)
{
	if (inputs->in_stream && spool_pop(&inputs->preamble, record))
		return true;
	while (inputs->in_stream) {
		if (next_expanded(inputs, record)) {
			/* The ring files are read in turn, so their rounds do not hold. */
			if (record->type != RECORD_FINISHED_ROUND || !inputs->file.has_ring_files)
				return true;
			continue;
		}
		end_compressed_data(inputs);
		inputs->in_stream = open_next_ring_file(inputs);
		if (!inputs->in_stream && inputs->header->file_mode)
			leave_file(inputs);
	}
	return false;
}

bool inputs_window(struct inputs *inputs, struct window *window)
{
	struct inflater *inflater = &inputs->inflater;

	if (!inputs->in_stream || inputs->header->foreign_byte_order || inputs->preamble.count)
		return false;
	if (inputs->last_was_packed) {
		*window = (struct window){&inflater->at, inflater->end, inflater->offset, 0,
					  inflater->is_dense};
		return true;
	}

	struct source *source = inputs->framer.source;
	uint64_t offset = source_offset(source), limit = inputs->framer.limit;
	size_t size = inputs->framer.ended || offset >= limit
			      ? 0
			      : min_u64(source_available(source), limit - offset);

	*window = (struct window){&source->at, source->at + size, offset - (uintptr_t)source->at,
				  UINT64_MAX, false};
	return true;
}

void inputs_free(struct inputs *inputs)
{
	close_input(inputs);
	vector_for_each(path, &inputs->paths)
		free(path->name);
	vector_free(&inputs->paths);
	spool_free(&inputs->preamble);
	framer_free(&inputs->framer);
	inflater_free(&inputs->inflater);
	dense_tables_free(&inputs->dense_tables);
}
