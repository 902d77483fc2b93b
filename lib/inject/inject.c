#include "inject/inject.h"

#include <errno.h>

#include "base/diag.h"
#include "base/text.h"
#include "inject/build_ids.h"
#include "inject/dso_hits.h"
#include "inject/embedder.h"
#include "inject/stack_dumps.h"
#include "probe/marker_cache.h"

#define LONGEST_PREAMBLE (16 * MIB)

struct injector {
	struct consumer consumer;
	const struct inject_options *options;
	struct session *session;
	struct writer *writer; /* NULL when listing */
	struct embedder embedder;
	struct dso_hits hits;
	struct build_id_writer build_ids;
	struct buffer scratch;

	/* ATTRs wait here until the architecture says whether their dumps can be unwound. */
	struct buffer preamble;
	bool in_preamble, has_labels;
	char *arch;
};

static struct injector *injector_of(struct consumer *consumer)
{
	return container_of(consumer, struct injector, consumer);
}

static void list(struct injector *injector, const struct build_id *id, const char *path)
{
	struct buffer *out = &injector->consumer.output->buffer;
	char digits[BUILD_ID_TEXT_SIZE];

	if (!build_id_writer_learn(&injector->build_ids, id, path) || injector->writer)
		return;
	text_format(out, "%-*s ", 2 * BUILD_ID_MAX, build_id_text(id, digits));
	text_escaped(out, span_of_string(path));
	buffer_put_byte(out, '\n');
	output_flush_if_full(injector->consumer.output);
}

static void first_hit(void *context, const struct process *process, const struct binary *binary)
{
	struct injector *injector = context;
	struct session *session = injector->session;
	struct build_id id = resolver_build_id(session->resolver, process, binary);

	if (!id.size) {
		/* The stream is no worse for this, and the stage that names frames will warn. */
		(injector->writer && !injector->options->cache ? diag_verbose : diag_warn)(
			"%s: %s: no build id: if it has none, link it with -Wl,--build-id; else no "
			"file here can be shown to be the mapped one, so give that with --symfs",
			session->header->input, binary->path);
		return;
	}
	if (injector->options->cache) {
		const struct cache_entry entry = {injector->options->cache, binary->path, id};

		resolver_cache_binary(session->resolver, process, binary, entry.cache);
		if (binary->kind == BINARY_FILE && !marker_cache_store(&entry))
			diag_fail("%s: cannot write to the cache: %s", entry.cache,
				  strerror(errno));
	}
	if (!injector->writer) {
		list(injector, &id, binary->path);
		return;
	}
	embedder_flush(&injector->embedder);
	injector->scratch.size = 0;
	build_id_writer_add(&injector->build_ids, binary, &id, &injector->scratch);
	writer_put_built(injector->writer, &injector->scratch);
}

static struct words chain_of(struct injector *injector, const struct step *step)
{
	const struct inject_options *options = injector->options;
	const struct process *process = step->thread->process;

	if (options->unwind || options->symbols || options->cache || !injector->writer)
		return chain_build(&injector->session->stacks.chains, step->record.event,
				   &step->sample, process);
	/* A later stage will unwind it, and may need any of the process's binaries. */
	if (event_has_dumps(step->record.event))
		dso_hits_add_space(&injector->hits, process, &process->space);
	return step->sample.callchain;
}

/* Without stack dumps, only arm64's chains with a link register still need unwind rules. */
static bool needs_unwind_rules(const struct injector *injector)
{
	vector_for_each(event, &injector->session->header->events) {
		if (event_has(*event, PERF_SAMPLE_REGS_USER) &&
		    !(injector->options->unwind && event_has_dumps(*event)))
			return true;
	}
	return false;
}

static void put_other(struct injector *injector, const struct record *record)
{
	struct record changed =
		injector->options->unwind
			? stack_dumps_replace_in_attrs(record, injector->arch, &injector->scratch)
			: *record;

	embedder_put(&injector->embedder, &changed);
}

static void end_preamble(struct injector *injector)
{
	const char *arch = injector->session->header->arch;
	struct cursor held = cursor_over(buffer_span(&injector->preamble));

	injector->in_preamble = false;
	injector->arch = arch ? string_copy(arch) : NULL;
	while (cursor_left(&held)) {
		struct record record = record_view(cursor_bytes(&held, cursor_u32(&held)));

		put_other(injector, &record);
	}
	buffer_free(&injector->preamble);
}

static bool hold_preamble(struct injector *injector, const struct record *record)
{
	if ((record->type != RECORD_ATTR && record->type != RECORD_FEATURE) ||
	    injector->session->header->arch || injector->preamble.size > LONGEST_PREAMBLE) {
		end_preamble(injector);
		return false;
	}
	buffer_put_u32(&injector->preamble, record->size);
	buffer_put_span(&injector->preamble, record_bytes(record));
	return true;
}

/* They follow the stream's own labels, which are among its first records, and so override them. */
static void put_labels(struct injector *injector)
{
	injector->has_labels = true;
	if (!injector->writer || !injector->options->labels.count ||
	    !injector->session->header->events.count)
		return;
	embedder_flush(&injector->embedder);
	injector->scratch.size = 0;
	encode_labels_note(&injector->scratch, &injector->options->labels);
	writer_put_built(injector->writer, &injector->scratch);
}

static void take_sample(struct consumer *consumer, const struct step *step)
{
	struct injector *injector = injector_of(consumer);
	const struct inject_options *options = injector->options;

	if (unlikely(injector->in_preamble))
		end_preamble(injector);
	if (unlikely(!injector->has_labels))
		put_labels(injector);
	if (options->symbols && !injector->embedder.started)
		embedder_start(&injector->embedder, needs_unwind_rules(injector));

	struct words chain =
		step->sample.has_extras ? chain_of(injector, step) : step->sample.callchain;

	dso_hits_add_sample(&injector->hits, injector->session->machine, step, chain);
	if (!injector->writer)
		return;
	if (options->symbols)
		embedder_resolve(&injector->embedder, step, chain);
	if (options->unwind &&
	    stack_dumps_are_replaced(injector->arch, &step->record.event->attr)) {
		struct record unwound = stack_dumps_replace_in_sample(&step->record, &step->sample,
								      chain, &injector->scratch);

		embedder_put(&injector->embedder, &unwound);
	} else {
		embedder_put(&injector->embedder, &step->record);
	}
}

static void take_mapping(struct injector *injector, const struct record *record)
{
	struct machine *machine = injector->session->machine;
	struct mmap_record mmap;

	if (!mmap_parse(record, &mmap))
		return;

	const struct process *process = machine_find_process(machine, mmap.pid);
	const struct mapping *mapping =
		process ? address_space_find(&process->space, mmap.start) : NULL;

	if (mmap.cpumode == PERF_RECORD_MISC_KERNEL)
		dso_hits_add_space(&injector->hits, process, &machine->kernel);
	else if (mapping)
		dso_hits_add_mapping(&injector->hits, process, mapping);
}

static void take_other(struct consumer *consumer, const struct step *step)
{
	struct injector *injector = injector_of(consumer);
	const struct record *record = &step->record;
	struct build_id_record entry;

	if (injector->in_preamble && hold_preamble(injector, record))
		return;
	if (!injector->has_labels && (record_time(record) || record->type == RECORD_STAT))
		put_labels(injector);
	if (record->type == RECORD_BUILD_ID && build_id_parse(record, &entry) && entry.id.size)
		list(injector, &entry.id, entry.path);
	if (injector->options->all_objects &&
	    (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2))
		take_mapping(injector, record);
	if (injector->writer && !(injector->options->symbols && record_is_embedded(record)))
		put_other(injector, record);
}

static int tick(struct consumer *consumer, bool idle)
{
	struct injector *injector = injector_of(consumer);

	if (idle && injector->writer) {
		embedder_flush(&injector->embedder);
		writer_flush(injector->writer);
	}
	return -1;
}

static void begin_stream(struct consumer *consumer)
{
	struct injector *injector = injector_of(consumer);

	if (injector->writer)
		writer_begin(injector->writer, injector->session->header);
	injector->in_preamble = injector->options->unwind;
}

static void end_stream(struct consumer *consumer)
{
	struct injector *injector = injector_of(consumer);

	if (injector->in_preamble)
		end_preamble(injector);
	if (!injector->has_labels)
		put_labels(injector);
	injector->has_labels = false;
	if (injector->embedder.started)
		resolver_embed_late(injector->session->resolver);
	if (injector->writer) {
		embedder_flush(&injector->embedder);
		writer_end(injector->writer, session_stream_is_whole(injector->session));
		build_id_writer_free(&injector->build_ids);
	}
	injector->embedder.started = false;
	dso_hits_free(&injector->hits);
	free(injector->arch);
	injector->arch = NULL;
}

void inject_run(const struct inject_options *options, struct reader *reader, struct writer *writer,
		struct output *output)
{
	struct session_options reading = {.names = options->names, .as_filter = true};

	reading.names.proven_files_only = true;

	struct session *session = session_create(reader, &reading);
	struct injector injector = {.consumer = {.output = output,
						 .begin_stream = begin_stream,
						 .sample = take_sample,
						 .other = take_other,
						 .end_stream = end_stream,
						 .tick = tick},
				    .options = options,
				    .session = session,
				    .writer = writer,
				    .embedder = {.session = session, .writer = writer},
				    .hits = {.first_hit = first_hit, .context = &injector}};

	session_run(session, &injector.consumer);
	session_destroy(session);
	embedder_free(&injector.embedder);
	build_id_writer_free(&injector.build_ids);
	buffer_free(&injector.scratch);
}
