#include "sym/jit/lookahead.h"

#include <sys/stat.h>
#include <unistd.h>

#include "stream/read/reader.h"
#include "stream/sample.h"
#include "stream/sideband.h"

typedef VECTOR(uint64_t) times;

void lookahead_begin_stream(struct lookahead *lookahead, const struct stream_header *header)
{
	lookahead->stream_index =
		lookahead->input == header->input ? lookahead->stream_index + 1 : 0;
	lookahead->input = header->input;
}

void lookahead_end_stream(struct lookahead *lookahead)
{
	map_for_each(slot, &lookahead->exits)
		vector_free((times *)map_slot_pointer(slot));
	map_free_with_values(&lookahead->exits);
	lookahead->has_exits = false;
}

bool lookahead_read(const struct lookahead *lookahead, const struct stream_header *header,
		    void (*visit)(void *context, const struct record *record), void *context)
{
	char *path = (char *)(header->from_stdin ? "/proc/self/fd/0" : header->input);
	struct stat status;
	struct record record;

	if (!path || stat(path, &status) != 0 ||
	    !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return false;

	/* The first reader reports any damage when it gets there. */
	bool was_muted = diag_mute(true), found = true;
	struct reader *reader = reader_create(&path, 1);

	reader_allow_runs(reader);
	for (size_t i = 0; i <= lookahead->stream_index && found; i++)
		found = reader_next_stream(reader);
	while (found && reader_next(reader, &record)) {
		if (record.type == PERF_RECORD_SAMPLE || record.type == RECORD_SAMPLE_RUN)
			continue;
		(void)diag_mute(was_muted);
		visit(context, &record);
		(void)diag_mute(true);
	}
	reader_destroy(reader);
	(void)diag_mute(was_muted);
	return found;
}

static bool has_map_file(int32_t pid)
{
	char *path = string_format("/tmp/perf-%d.map", pid);
	bool exists = access(path, F_OK) == 0;

	free(path);
	return exists;
}

static void add_exit(void *context, const struct record *record)
{
	struct map *exits = context;
	struct task_record exit;

	if (record->type != PERF_RECORD_EXIT || !task_parse(record, &exit) ||
	    exit.pid != exit.tid || !has_map_file(exit.pid))
		return;

	times *known = map_get(exits, (uint32_t)exit.pid);

	if (!known)
		map_put(exits, (uint32_t)exit.pid, known = memory_new(times));
	vector_push(known, record_time(record));
}

uint64_t lookahead_exit(struct lookahead *lookahead, const struct stream_header *header,
			int32_t pid, uint64_t time)
{
	uint64_t first = 0;

	if (!lookahead->has_exits)
		(void)lookahead_read(lookahead, header, add_exit, &lookahead->exits);
	lookahead->has_exits = true;

	const times *known = map_get(&lookahead->exits, (uint32_t)pid);

	for (size_t i = 0; known && i < known->count; i++) {
		if (known->items[i] >= time && (!first || known->items[i] < first))
			first = known->items[i];
	}
	return first;
}
