#include "split/writer.h"

#include "base/diag.h"
#include "inject/build_ids.h"
#include "session/callchain.h"
#include "stream/encode.h"
#include "stream/feature.h"

#define VDSO_NAME "[vdso]"
#define CLOSING_SIZE 256 /* the seal records that end a piece */

void pieces_init(struct pieces *pieces, struct session *session, const char *pattern,
		 struct packer *packer, const char *command)
{
	*pieces = (struct pieces){.session = session, .file.pattern = pattern};
	pieces->writer = writer_create(&pieces->file.output, packer);
	pieces->embedder = (struct embedder){.session = session, .writer = pieces->writer};
	if (command)
		runner_init(&pieces->runner, command);
}

static void retain(struct pieces *pieces)
{
	if (pieces->newest)
		retention_apply(&pieces->retention, pieces->file.pattern, pieces->newest,
				runner_holds, &pieces->runner);
}

void pieces_poll_command(struct pieces *pieces)
{
	if (runner_poll(&pieces->runner))
		retain(pieces);
}

void pieces_finish(struct pieces *pieces)
{
	bool spared = pieces->runner.child;

	runner_finish(&pieces->runner);
	if (spared)
		retain(pieces);
	writer_destroy(pieces->writer);
	embedder_free(&pieces->embedder);
	piece_file_free(&pieces->file);
	buffer_free(&pieces->scratch);
	free(pieces->newest);
}

static bool is_open(const struct pieces *pieces)
{
	return pieces->file.draft;
}

static bool open_piece(struct pieces *pieces)
{
	if (pieces->file.output.failed || !piece_file_open(&pieces->file))
		return false;
	writer_begin(pieces->writer, pieces->session->header);
	preamble_write(&pieces->preamble, pieces->writer);
	if (pieces->embeds)
		embedder_start(&pieces->embedder, true);
	tasks_new_piece(&pieces->tasks);
	counter_totals_restart(&pieces->totals);
	pieces->vdso_id_owed = pieces->vdso_id.size;
	pieces->space_without_vdso = 0;
	pieces_flush(pieces);
	return true;
}

static void close_piece(struct pieces *pieces, bool wanted)
{
	embedder_flush(&pieces->embedder);
	pieces->embedder.started = false;
	writer_end(pieces->writer, session_stream_is_whole(pieces->session));
	pieces->is_first = pieces->has_events = pieces->measured = false;
	if (!wanted) {
		piece_file_discard(&pieces->file);
		return;
	}

	char *name = piece_file_publish(&pieces->file);

	if (!name)
		return;
	diag_verbose("%s: finished", name);
	free(pieces->newest);
	pieces->newest = name;
	pieces->stream_has_piece = true;
	runner_add(&pieces->runner, name);
	retain(pieces);
}

void pieces_cut(struct pieces *pieces)
{
	if (is_open(pieces))
		close_piece(pieces, pieces->has_events || pieces->file.output.failed);
}

void pieces_begin_stream(struct pieces *pieces)
{
	pieces->embeds = pieces->stream_has_piece = false;
	pieces->is_first = true;
	pieces->vdso_id.size = 0;
	(void)open_piece(pieces);
}

/* A recording in which nothing happened still leaves a piece that says so. */
void pieces_end_stream(struct pieces *pieces)
{
	if (is_open(pieces) || (!pieces->stream_has_piece && open_piece(pieces)))
		close_piece(pieces, true);
	preamble_free(&pieces->preamble);
	tasks_free(&pieces->tasks);
	counter_totals_free(&pieces->totals);
}

void pieces_flush(struct pieces *pieces)
{
	if (!is_open(pieces))
		return;
	embedder_flush(&pieces->embedder);
	writer_flush(pieces->writer);
	pieces->flushed_size = writer_size(pieces->writer);
	pieces->put_since = 0;
}

/* Were the limit held to when the opening alone fills it, each sample would get a piece. */
static void measure_opening(struct pieces *pieces, uint64_t limit)
{
	pieces_flush(pieces);
	pieces->measured = true;
	pieces->excess = pieces->flushed_size > limit - limit / 8 ? pieces->flushed_size : 0;
	if (pieces->excess)
		diag_repeated(
			"%s: pieces pass --size, as the events and mappings that open them nearly fill it; give a larger size",
			pieces->session->header->input);
}

/* The size is known only after a flush, which is put off until the piece could be full. */
bool pieces_is_full(struct pieces *pieces, uint64_t more, uint64_t limit)
{
	if (unlikely(!pieces->measured))
		measure_opening(pieces, limit);
	limit += pieces->excess;

	/* Checksums add less than a sixteenth. Names have no bound, so leave half for them. */
	uint64_t most = pieces->put_since + (pieces->put_since >> (pieces->embeds ? 0 : 4)) + more +
			pieces->embedder.notes.size + CLOSING_SIZE;

	if (likely(pieces->flushed_size + most <= limit))
		return false;
	pieces_flush(pieces);
	return pieces->flushed_size + max_u64(more + CLOSING_SIZE, limit / 32) > limit;
}

bool record_is_event(const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_NAMESPACES:
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_BPF_EVENT:
	case PERF_RECORD_CGROUP:
		return false;
	case RECORD_AUXTRACE:
	case RECORD_AUXTRACE_ERROR:
	case RECORD_STAT:
	case RECORD_STAT_ROUND:
		return true;
	default:
		return record_is_from_kernel(record) || record->type > RECORD_BPF_METADATA;
	}
}

static void put(struct pieces *pieces, const struct record *record)
{
	pieces->put_since += record->size + record->payload.size;
	embedder_put(&pieces->embedder, record);
}

static void introduce_tasks(struct pieces *pieces, const struct step *step)
{
	tasks_introduce(&pieces->tasks, pieces->session, step, &pieces->scratch);
	if (likely(!pieces->scratch.size))
		return;
	pieces->put_since += pieces->scratch.size;
	writer_put_built(pieces->writer, &pieces->scratch);
}

static void identify_vdso(struct pieces *pieces, const struct address_space *space)
{
	if (space->version == pieces->space_without_vdso)
		return;
	vector_for_each(mapping, &space->mappings)
		pieces->vdso_id_owed &= mapping->binary->kind != BINARY_VDSO;
	if (pieces->vdso_id_owed) {
		pieces->space_without_vdso = space->version;
		return;
	}
	embedder_flush(&pieces->embedder);
	build_marks_before_vdso_id(&pieces->scratch);
	build_build_id(&pieces->scratch, &(struct build_id_record){-1, PERF_RECORD_MISC_USER,
								   pieces->vdso_id, VDSO_NAME});
	writer_put_built(pieces->writer, &pieces->scratch);
}

static void put_sample(struct pieces *pieces, const struct step *step)
{
	struct session *session = pieces->session;
	struct record record = step->record;

	if (unlikely(pieces->vdso_id_owed))
		identify_vdso(pieces, &step->thread->process->space);
	if (pieces->embeds)
		embedder_cover(&pieces->embedder, step,
			       chain_build(stack_builder_chains(session->stacks),
					   step->record.event, &step->sample,
					   step->thread->process));
	if (unlikely(event_reads_counters(record.event)))
		(void)counter_totals_restate_sample(&pieces->totals, session->header, &record,
						    &step->sample, NULL, NULL);
	put(pieces, &record);
}

/* It gives the first and last time of the whole recording. */
static bool is_stale_feature(const struct record *record)
{
	struct span contents;
	uint64_t id;

	return record->type == RECORD_FEATURE && feature_parse(record, &id, &contents) &&
	       id == FEATURE_SAMPLE_TIME;
}

/* False if the record goes no further. */
static bool learn(struct pieces *pieces, const struct record *record)
{
	struct build_id_record entry;

	if (record_is_embedded(record)) {
		if (!pieces->embeds && is_open(pieces))
			embedder_start(&pieces->embedder, true);
		pieces->embeds = true;
		return false;
	}
	if (is_stale_feature(record))
		return false;
	if (record->type == RECORD_BUILD_ID && build_id_parse(record, &entry) &&
	    !strcmp(entry.path, VDSO_NAME)) {
		pieces->vdso_id = entry.id;
		pieces->vdso_id_owed = entry.id.size;
		pieces->space_without_vdso = 0;
		return false;
	}
	preamble_learn(&pieces->preamble, record);
	tasks_learn(&pieces->tasks, record);
	return true;
}

void pieces_put(struct pieces *pieces, const struct step *step)
{
	const struct record *record = &step->record;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	bool is_event = is_sample || record_is_event(record);

	if (!is_sample && !learn(pieces, record))
		return;
	if (unlikely(!is_open(pieces)) && !(is_event && open_piece(pieces)))
		return;
	pieces->has_events |= is_event;
	if (!pieces->is_first)
		introduce_tasks(pieces, step);
	if (likely(is_sample)) {
		put_sample(pieces, step);
	} else {
		struct record restated = counter_totals_restate_other(
			&pieces->totals, pieces->session->header, record);

		put(pieces, &restated);
	}
}
