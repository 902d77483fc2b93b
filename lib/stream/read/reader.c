#include "stream/read/reader.h"

#include "stream/read/folder.h"
#include "stream/read/reader_private.h"
#include "stream/sample.h"

static void close_window(struct reader *reader)
{
	reader->window = (struct window){.at = &reader->nowhere};
}

struct reader *reader_create(char *const *paths, size_t count)
{
	struct reader *reader = memory_new(struct reader);

	reader->only_path = (char *)"-";
	reader->operands = count ? paths : &reader->only_path;
	reader->operand_count = count ? count : 1;
	reader->inputs.given_fd = -1;
	reader->size_to_map = UINT32_MAX;
	reader->inputs.header = reader->normalizer.header = &reader->header;
	close_window(reader);
	return reader;
}

struct reader *reader_create_from_fd(int fd, const char *name)
{
	struct reader *reader = reader_create(NULL, 0);

	reader->only_path = (char *)name;
	reader->inputs.given_fd = fd;
	return reader;
}

static void forget_stream(struct reader *reader)
{
	pending_attrs_free(&reader->pending);
	deferred_chains_free(&reader->deferred);
	header_free(&reader->header);
}

void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	forget_stream(reader);
	normalizer_free(&reader->normalizer);
	inputs_free(&reader->inputs);
	free(reader);
}

void reader_limit_time(struct reader *reader, struct time_range range)
{
	reader->range = range;
}

static bool probe_file(const char *path, uint64_t *first)
{
	bool was_muted = diag_mute(true);
	struct reader *reader = reader_create((char *const *)&path, 1);
	bool starts = reader_next_stream(reader);
	bool has_stream = starts && reader_status(reader) == STATUS_OK;
	bool is_hidden = !starts && reader_status(reader) == STATUS_DAMAGED;
	struct record record;

	while (has_stream && reader_next(reader, &record)) {
		if (record.type == PERF_RECORD_SAMPLE) {
			(void)header_time_of_day(&reader->header, record_time(&record), first);
			break;
		}
	}
	reader_destroy(reader);
	(void)diag_mute(was_muted);
	if (is_hidden)
		diag_warn("%s: cut short or damaged before any recording starts in it", path);
	return has_stream;
}

static void list_inputs(struct reader *reader)
{
	struct inputs *inputs = &reader->inputs;

	for (; reader->operand_count; reader->operand_count--) {
		const char *path = *reader->operands++;
		strlist found = {0};

		if (inputs->given_fd >= 0 || !strcmp(path, "-") || !is_folder(path))
			vector_push(&inputs->paths, (struct input_path){string_copy(path), false});
		else if (!folder_list(path, &reader->range, probe_file, &found))
			inputs->context.any_failure = true;
		vector_for_each(name, &found)
			vector_push(&inputs->paths, (struct input_path){*name, true});
		vector_free(&found);
	}
}

strlist reader_list_inputs(struct reader *reader)
{
	strlist names = {0};

	list_inputs(reader);
	vector_for_each(path, &reader->inputs.paths)
		vector_push(&names, string_copy(path->name));
	return names;
}

void reader_skip_inputs(struct reader *reader, size_t count)
{
	reader->inputs.next_path += count;
}

bool reader_next_stream(struct reader *reader)
{
	struct record skipped;

	list_inputs(reader);
	while (reader_next(reader, &skipped))
		continue;
	forget_stream(reader);
	reader_release_references(reader, UINT64_MAX);
	reader->in_stream = inputs_next_stream(&reader->inputs);
	return reader->in_stream;
}

const char *reader_find_next_stream(struct reader *reader)
{
	list_inputs(reader);
	return inputs_find_stream(&reader->inputs) ? reader->inputs.context.name : NULL;
}

static void end_stream(struct reader *reader)
{
	struct source *source = reader->inputs.source;
	struct source_context *context = source->context;

	reader->in_stream = false;
	if (pending_attrs_failed(&reader->pending))
		context->incomplete = context->any_failure = true;
	normalize_end_stream(&reader->normalizer, source);
	if (!reader->header.events.count && !context->incomplete)
		source_damaged(source,
			       "it ends before it declares any event (at byte %llu); "
			       "its writer failed or was cut off",
			       (unsigned long long)source_offset(source));
	if (reader->pending.undeclared)
		source_damaged(source, "skipped %llu records whose event id it never declares",
			       (unsigned long long)reader->pending.undeclared);
	if (reader->deferred.unjoined)
		diag_warn(
			"%s: %llu samples have only kernel frames: their deferred call chains never came",
			reader->header.input, (unsigned long long)reader->deferred.unjoined);
}

static bool is_timed(const struct reader *reader, struct record record)
{
	if (record.type == PERF_RECORD_SAMPLE)
		return true;
	record.event = record_is_from_kernel(&record)
			       ? normalize_find_event(&reader->header, &record)
			       : NULL;
	return record.event &&
	       record.size >= RECORD_HEADER_SIZE + (uint32_t)record.event->layout.trailer_size &&
	       record_time(&record);
}

/* The next record as it was written, in an order that puts declarations first. */
static bool next_declared(struct reader *reader, struct record *record)
{
	struct pending_attrs *pending = &reader->pending;

	while (!pending_attrs_next(pending, record)) {
		if (pending->ended)
			return false;
		if (!inputs_next(&reader->inputs, record))
			pending_attrs_end(pending, &reader->header);
		else if (!pending_attrs_offer(pending, &reader->header, record,
					      pending->waiting.count && is_timed(reader, *record)))
			break;
	}
	return true;
}

static bool next_normalized(struct reader *reader, struct record *record)
{
	if (normalize_next_added(&reader->normalizer, record))
		return true;
	while (next_declared(reader, record)) {
		enum normalize_result result =
			normalize_record(&reader->normalizer, reader->inputs.source, record);

		if (result == NORMALIZE_DELIVER)
			return true;
		if (result == NORMALIZE_UNDECLARED)
			pending_attrs_keep_undeclared(&reader->pending, &reader->header, record);
	}
	return false;
}

static bool next_joined(struct reader *reader, struct record *record)
{
	while (!deferred_chains_next(&reader->deferred, record)) {
		if (reader->deferred.ended)
			return false;
		if (!next_normalized(reader, record))
			reader->deferred.ended = true;
		else if (!deferred_chains_offer(&reader->deferred, record))
			break;
	}
	return true;
}

bool reader_next_slowly(struct reader *reader, struct record *record)
{
	const struct stream_header *header = &reader->header;

	close_window(reader);
	reader->slow_records++;
	if (!reader->in_stream || reader->inputs.context.stopped)
		return false;
	if (!next_joined(reader, record)) {
		end_stream(reader);
		return false;
	}
	if (record->type == PERF_RECORD_SAMPLE && record->size >= reader->size_to_map &&
	    !reader->inputs.last_was_packed)
		source_use_map(reader->inputs.source);
	if (header->events.count && pending_attrs_is_idle(&reader->pending, header) &&
	    deferred_chains_is_idle(&reader->deferred) && !source_is_stopped(reader->inputs.source))
		(void)inputs_window(&reader->inputs, &reader->window);
	return true;
}

const struct stream_header *reader_header(const struct reader *reader)
{
	return &reader->header;
}

bool reader_stream_is_whole(const struct reader *reader)
{
	return !reader->inputs.context.incomplete;
}

enum status reader_status(const struct reader *reader)
{
	const struct source_context *context = &reader->inputs.context;

	return context->any_failure  ? STATUS_FAILED
	       : context->any_damage ? STATUS_DAMAGED
				     : STATUS_OK;
}

void reader_stop(struct reader *reader)
{
	reader->inputs.context.stopped = true;
	close_window(reader);
}

void reader_on_idle(struct reader *reader, int (*idle)(void *context), void *context)
{
	reader->inputs.context.idle = idle;
	reader->inputs.context.idle_context = context;
}

const struct span *reader_allow_mapping(struct reader *reader, uint32_t sample_size)
{
	reader->size_to_map = sample_size;
	return &reader->inputs.context.lasting;
}

void reader_allow_references(struct reader *reader)
{
	reader->inputs.dense_tables.allows_references = true;
}

void reader_release_references(struct reader *reader, uint64_t time)
{
	dense_tables_release(&reader->inputs.dense_tables, time);
}

bool reader_check_mapping(struct reader *reader)
{
	if (!reader->inputs.source || source_check_map(reader->inputs.source))
		return true;
	close_window(reader);
	return false;
}
