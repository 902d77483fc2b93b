#include "split/writer.h"

#include "base/diag.h"
#include "base/io.h"
#include "stream/encode.h"
#include "stream/feature.h"
#include "stream/write/pack.h"

#define VDSO_NAME "[vdso]"
#define CLOSING_SIZE 256 /* the seal records that end a piece */
/* How often to look for pieces that have aged, or that another run left unsent. */
#define SCAN_INTERVAL (60 * NS_PER_SECOND)

struct writer *piece_stream_writer(struct output *output, const struct split_options *options)
{
	const struct pack_options packing = {.level = (int)options->level};

	return writer_create(output, options->level ? zstd_packer_create(&packing) : NULL);
}

void piece_writer_init(struct piece_writer *pieces, struct session *session,
		       const struct split_options *options)
{
	*pieces = (struct piece_writer){
		.session = session,
		.options = options,
		.file = {.pattern = options->pattern, .marks_unsent = options->retry}};
	pieces->writer = piece_stream_writer(&pieces->file.output, options);
	pieces->embedder = (struct embedder){.session = session, .writer = pieces->writer};
	if (options->command)
		exec_queue_init(&pieces->commands, options->command, options->retry);
}

static bool is_open(const struct piece_writer *pieces)
{
	return pieces->file.draft;
}

/* The open piece counts towards --keep-size. It is given room in steps of this size. */
static uint64_t room_step(const struct piece_writer *pieces)
{
	return pieces->options->keep.size / 32;
}

static void retain(struct piece_writer *pieces)
{
	uint64_t limit = pieces->options->keep.size;
	uint64_t reserved = is_open(pieces) ? pieces->flushed_size + 2 * room_step(pieces) : 0;
	struct retained kept =
		retention_apply(&pieces->options->keep, pieces->file.pattern, pieces->newest,
				reserved, exec_queue_holds, &pieces->commands);

	/* If the pieces that must stay leave no room, looking again at once would not help. */
	pieces->room = !limit                          ? UINT64_MAX
		       : kept.size + reserved <= limit ? limit - kept.size
						       : reserved + MIB;
	pieces->kept_count = kept.count;
	pieces->changes = 0;
	pieces->retained_at = monotonic_ns();
}

/*
 * Retention looks at every piece, so when many are kept and more come fast, it runs only now and
 * then. The limit on the size still holds at all times, through `room`.
 */
static void retain_if_due(struct piece_writer *pieces)
{
	if (pieces->changes > pieces->kept_count / 16 ||
	    (pieces->changes && monotonic_ns() - pieces->retained_at >= NS_PER_SECOND))
		retain(pieces);
}

void piece_writer_poll(struct piece_writer *pieces, uint64_t now)
{
	uint64_t age = pieces->options->keep.age;

	if (now >= pieces->next_scan) {
		pieces->next_scan = now + min_u64(SCAN_INTERVAL, age ? age / 4 : UINT64_MAX);
		exec_queue_add_unsent(&pieces->commands, pieces->file.pattern);
		pieces->changes += age != 0;
	}
	pieces->changes += exec_queue_poll(&pieces->commands);
	retain_if_due(pieces);
}

void piece_writer_finish(struct piece_writer *pieces)
{
	bool had_commands = pieces->commands.child;

	exec_queue_add_unsent(&pieces->commands, pieces->file.pattern);
	exec_queue_finish(&pieces->commands);
	if (had_commands || pieces->changes)
		retain(pieces);
	writer_destroy(pieces->writer);
	embedder_free(&pieces->embedder);
	piece_file_free(&pieces->file);
	buffer_free(&pieces->scratch);
	free(pieces->newest);
}

static void put(struct piece_writer *pieces, const struct record *record)
{
	pieces->put_since += record->size + record->payload.size;
	embedder_put(&pieces->embedder, record);
}

static void synthesize_tasks(struct piece_writer *pieces, const struct step *step)
{
	piece_tasks_synthesize(&pieces->tasks, pieces->session, step, &pieces->scratch);
	if (likely(!pieces->scratch.size))
		return;
	pieces->put_since += pieces->scratch.size;
	writer_put_built(pieces->writer, &pieces->scratch);
}

static void repeat_for_trace(struct piece_writer *pieces)
{
	struct session *session = pieces->session;
	struct buffer records = {0};
	struct step step = {0};

	piece_trace_repeat(&pieces->trace, &records);
	for (struct span rest = buffer_span(&records);
	     header_next_record(session->header, &rest, &step.record);) {
		trailer_parse(&step.record, &step.sample);
		step.thread = machine_thread(session->machine, step.sample.pid, step.sample.tid);
		synthesize_tasks(pieces, &step);
		put(pieces, &step.record);
	}
	buffer_free(&records);
}

static bool open_piece(struct piece_writer *pieces)
{
	if (pieces->file.output.failed || !piece_file_open(&pieces->file))
		return false;
	writer_begin(pieces->writer, pieces->session->header);
	piece_preamble_write(&pieces->preamble, pieces->writer);
	if (pieces->embeds)
		embedder_start(&pieces->embedder, true);
	piece_tasks_restart(&pieces->tasks);
	counter_totals_restart(&pieces->totals);
	pieces->vdso_id_pending = pieces->vdso_id.size;
	pieces->space_without_vdso = 0;
	repeat_for_trace(pieces);
	piece_writer_flush(pieces);
	return true;
}

static void close_piece(struct piece_writer *pieces, bool wanted)
{
	embedder_flush(&pieces->embedder);
	pieces->embedder.started = false;
	writer_set_time_span(pieces->writer, pieces->dates.span);
	pieces->dates = (struct piece_dates){0};
	writer_end(pieces->writer,
		   pieces->options->recover || session_stream_is_whole(pieces->session));
	pieces->is_first = pieces->has_activity = pieces->measured = false;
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
	exec_queue_add(&pieces->commands, name);
	pieces->changes++;
	if (pieces->room > pieces->file.output.written + room_step(pieces)) {
		pieces->room -= pieces->file.output.written;
		retain_if_due(pieces);
	} else {
		retain(pieces);
	}
}

void piece_writer_cut(struct piece_writer *pieces)
{
	if (is_open(pieces))
		close_piece(pieces, pieces->has_activity || pieces->file.output.failed);
}

const char *piece_writer_cut_always(struct piece_writer *pieces)
{
	if (is_open(pieces) || open_piece(pieces))
		close_piece(pieces, true);
	return pieces->file.output.failed ? NULL : pieces->newest;
}

void piece_writer_begin_stream(struct piece_writer *pieces)
{
	pieces->embeds = pieces->stream_has_piece = false;
	pieces->is_first = true;
	pieces->vdso_id.size = 0;
	if (!pieces->newest)
		retain(pieces); /* an earlier run's pieces may have filled the disk */
	(void)open_piece(pieces);
}

void piece_writer_flush(struct piece_writer *pieces)
{
	if (!is_open(pieces))
		return;
	embedder_flush(&pieces->embedder);
	writer_flush(pieces->writer);
	pieces->flushed_size = writer_size(pieces->writer);
	pieces->put_since = 0;
}

/* If the preamble alone fills the limit, keeping to it would make a piece of each sample. */
static void measure_preamble(struct piece_writer *pieces, uint64_t limit)
{
	piece_writer_flush(pieces);
	pieces->measured = true;
	pieces->excess = pieces->flushed_size > limit - limit / 8 ? pieces->flushed_size : 0;
	if (pieces->excess)
		diag_repeated(
			"%s: pieces pass their size, as the events and mappings that open them nearly fill it; give a larger size to --size or --keep-size",
			pieces->session->header->input);
}

/* The size is known only after a flush, which is put off until the piece could be full. */
bool piece_writer_is_full(struct piece_writer *pieces, uint64_t more, uint64_t limit)
{
	if (unlikely(!pieces->measured))
		measure_preamble(pieces, limit);
	limit += pieces->excess;

	/* Checksums add less than a sixteenth. Names have no bound, so leave half for them. */
	uint64_t most = pieces->put_since + (pieces->put_since >> (pieces->embeds ? 0 : 4)) + more +
			pieces->embedder.notes.size + CLOSING_SIZE;

	if (likely(pieces->flushed_size + most <= limit))
		return false;
	piece_writer_flush(pieces);
	return pieces->flushed_size + max_u64(more + CLOSING_SIZE, limit / 32) > limit;
}

bool record_is_activity(const struct record *record)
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

static void identify_vdso(struct piece_writer *pieces, const struct address_space *space)
{
	if (space->version == pieces->space_without_vdso)
		return;
	address_space_for_each(mapping, space)
		pieces->vdso_id_pending &= mapping->binary->kind != BINARY_VDSO;
	if (pieces->vdso_id_pending) {
		pieces->space_without_vdso = space->version;
		return;
	}
	embedder_flush(&pieces->embedder);
	encode_round_pair(&pieces->scratch);
	encode_build_id(&pieces->scratch, &(struct build_id_record){-1, PERF_RECORD_MISC_USER,
								    pieces->vdso_id, VDSO_NAME});
	writer_put_built(pieces->writer, &pieces->scratch);
}

static void put_sample(struct piece_writer *pieces, const struct step *step)
{
	struct session *session = pieces->session;
	struct record record = step->record;

	if (unlikely(pieces->vdso_id_pending))
		identify_vdso(pieces, &step->thread->process->space);
	if (pieces->embeds)
		embedder_resolve(&pieces->embedder, step,
				 chain_build(&session->stacks.chains, step->record.event,
					     &step->sample, step->thread->process));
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
static bool learn(struct piece_writer *pieces, const struct record *record)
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
		pieces->vdso_id_pending = entry.id.size;
		pieces->space_without_vdso = 0;
		return false;
	}
	piece_preamble_learn(&pieces->preamble, record);
	piece_tasks_learn(&pieces->tasks, record);
	return true;
}

static void put_step(struct piece_writer *pieces, const struct step *step)
{
	const struct record *record = &step->record;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	bool is_activity = is_sample || record_is_activity(record);

	if (!is_sample && !learn(pieces, record))
		return;

	const struct stream_header *header = pieces->session->header;
	uint64_t time_of_day = is_activity ? record_time_of_day(header, record) : 0;

	if (unlikely(!pieces->dates.span.first) && time_of_day)
		piece_file_date(&pieces->file, time_of_day);
	if (unlikely(!is_open(pieces)) && !(is_activity && open_piece(pieces))) {
		piece_tasks_skip(&pieces->tasks, record);
		return;
	}
	if (time_of_day) {
		time_span_add(&pieces->dates.span, time_of_day);
		if (!pieces->is_first)
			piece_dates_note_clock(&pieces->dates, header, record, &pieces->scratch);
	}
	pieces->has_activity |= is_activity;
	if (!pieces->is_first)
		synthesize_tasks(pieces, step);
	if (likely(is_sample)) {
		put_sample(pieces, step);
	} else {
		struct record restated = counter_totals_restate_other(
			&pieces->totals, pieces->session->header, record);

		put(pieces, &restated);
	}
	if (unlikely(pieces->flushed_size + pieces->put_since + room_step(pieces) > pieces->room)) {
		piece_writer_flush(pieces);
		if (pieces->flushed_size + room_step(pieces) > pieces->room)
			retain(pieces);
	}
}

static void release_trace(struct piece_writer *pieces, bool all)
{
	for (const struct record *record; (record = piece_trace_release(&pieces->trace, all));)
		put_step(pieces, &(struct step){.record = *record});
}

void piece_writer_put(struct piece_writer *pieces, const struct step *step)
{
	if (likely(step->record.type != RECORD_AUXTRACE)) {
		put_step(pieces, step);
	} else if (!piece_trace_hold(&pieces->trace, &step->record)) {
		release_trace(pieces, true);
		put_step(pieces, step);
	}
	if (step->record.type != PERF_RECORD_SAMPLE) {
		piece_trace_learn(&pieces->trace, step);
		release_trace(pieces, false);
	}
}

/* A recording in which nothing happened still leaves a piece that says so. */
void piece_writer_end_stream(struct piece_writer *pieces)
{
	release_trace(pieces, true);
	if (is_open(pieces) || (!pieces->stream_has_piece && open_piece(pieces)))
		close_piece(pieces, true);
	piece_preamble_free(&pieces->preamble);
	piece_trace_free(&pieces->trace);
	piece_tasks_free(&pieces->tasks);
	counter_totals_free(&pieces->totals);
}
