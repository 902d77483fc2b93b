/*
 * The text of perf script: a line for each sample, followed by its stack if it has one, and on
 * request a line for each of the other records. pdump(1) lists where the two differ.
 */
#include <inttypes.h>

#include "base/diag.h"
#include "base/text.h"
#include "formats/format.h"
#include "formats/text/describe.h"
#include "formats/text/printer.h"
#include "stream/branch_text.h"

static size_t widest_event_name(const struct stream_header *header)
{
	size_t widest = 0;

	vector_for_each(event, &header->events)
		widest = max_u64(widest, strlen((*event)->name));
	return widest;
}

static void init_event(struct consumer *consumer, const struct event *event, void *state)
{
	struct text_printer *printer = printer_of(consumer);
	const struct stream_header *header = printer->session->header;
	struct text_event *text = state;
	bool has_stack = session_has_stacks(printer->session, event);

	text->fields = fields_of_event(&printer->options->fields, event, has_stack, &text->missing);
	text->shows_stack = has_stack && (text->fields & TEXT_IP);
	text->is_branch = event_is_each_branch(event);
	buffer_fill(&text->name, ' ', widest_event_name(header) - strlen(event->name));
	text_escaped(&text->name, span_of_string(event->name));
	buffer_put_string(&text->name, ": ");
	/* These depend on header features. After each feature, the session calls this again. */
	if (text->fields & (TEXT_IREGS | TEXT_UREGS))
		field_names_registers(header->arch, &printer->registers);
	printer->prefix.clock = &header->clocks[SAMPLE_CLOCK];
	if (!header_is_dated(header)) {
		text->missing |= text->fields & TEXT_TOD;
		text->fields &= ~(uint64_t)TEXT_TOD;
	}
}

static void free_event(struct consumer *consumer, void *state)
{
	struct text_event *text = state;

	(void)consumer;
	buffer_free(&text->name);
	buffer_free(&text->label);
}

/* A missing field is an error, because leaving it out would shift the columns that scripts read. */
static bool check_fields(struct session *session, struct text_event *text,
			 const struct event *event)
{
	if (text->missing) {
		diag_fail("%s: the samples of %s have no %s; record with %s, or leave it out of -F",
			  session->header->input, event->name, field_name(text->missing),
			  field_record_option(text->missing));
		session_stop(session);
		return false;
	}
	if (text->fields & TEXT_TRACE)
		text->tracepoint = session_tracepoint(session, event);
	text->checked = true;
	return true;
}

/* The header is printed just before the first line, by when all its features have been read. */
static inline void print_header_once(struct text_printer *printer)
{
	if (unlikely(printer->header_is_due)) {
		describe_header(printer->session->header, printer->options->show_info,
				printer->out);
		printer->header_is_due = false;
	}
}

static void print_only_header(struct consumer *consumer, const struct step *step)
{
	(void)step;
	print_header_once(printer_of(consumer));
}

static void print_sample(struct consumer *consumer, const struct step *step)
{
	struct text_printer *printer = printer_of(consumer);
	struct text_event *text = session_event_state(printer->session, step->record.event);

	print_header_once(printer);
	if (likely(text->checked) ||
	    (text->fields && check_fields(printer->session, text, step->record.event)))
		text_print_sample(printer, text, step);
}

static bool is_shown(const struct shown_records *show, uint32_t type)
{
	const bool shown[] = {
		[PERF_RECORD_COMM] = show->task,
		[PERF_RECORD_FORK] = show->task,
		[PERF_RECORD_EXIT] = show->task,
		[PERF_RECORD_MMAP] = show->mmap,
		[PERF_RECORD_MMAP2] = show->mmap,
		[PERF_RECORD_SWITCH] = show->context_switch,
		[PERF_RECORD_SWITCH_CPU_WIDE] = show->context_switch,
		[PERF_RECORD_NAMESPACES] = show->namespaces,
		[PERF_RECORD_CGROUP] = show->cgroup,
		[PERF_RECORD_LOST] = show->lost,
		[PERF_RECORD_THROTTLE] = show->throttle,
		[PERF_RECORD_UNTHROTTLE] = show->throttle,
		[PERF_RECORD_KSYMBOL] = show->bpf || show->text_poke,
		[PERF_RECORD_BPF_EVENT] = show->bpf,
		[PERF_RECORD_TEXT_POKE] = show->text_poke,
		[RECORD_FINISHED_ROUND] = show->round,
	};

	return type < ARRAY_SIZE(shown) && shown[type];
}

/*
 * Some records name a thread in their body, which may not be the one in their trailer. Without a
 * trailer, the body also fills in `identity`.
 */
static const struct thread *thread_of_record(struct text_printer *printer, const struct step *step,
					     struct sample *identity)
{
	struct cursor body = record_body(&step->record);
	uint32_t type = step->record.type;
	bool is_task = type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;

	if (!is_task && type != PERF_RECORD_COMM && type != PERF_RECORD_MMAP &&
	    type != PERF_RECORD_MMAP2 && type != PERF_RECORD_NAMESPACES)
		return step->thread;

	int32_t pid = (int32_t)cursor_u32(&body);

	cursor_skip(&body, is_task ? sizeof(uint32_t) : 0);

	int32_t tid = (int32_t)cursor_u32(&body);

	if (!step->record.event->attr.sample_id_all) {
		cursor_skip(&body, sizeof(uint32_t));
		*identity = (struct sample){.pid = pid, .tid = tid};
		identity->time = is_task ? cursor_u64(&body) : 0;
	}
	return machine_thread(printer->session->machine, tid ? pid : 0, tid);
}

static void print_record(struct text_printer *printer, const struct step *step)
{
	print_header_once(printer);
	if (step->record.event) {
		const struct text_event *text =
			session_event_state(printer->session, step->record.event);
		struct sample identity = step->sample;
		const struct thread *thread = thread_of_record(printer, step, &identity);

		prefix_print(&printer->prefix, text->fields, text->shows_stack, thread, &identity,
			     &step->record, printer->out);
	}
	describe_record_type(step->record.type, printer->out);
	describe_kernel_record(printer->session->header, &step->record, printer->out);
	buffer_put_byte(printer->out, '\n');
}

static void print_stat_round(struct consumer *consumer, const struct step *step)
{
	struct text_printer *printer = printer_of(consumer);
	const struct stat_rounds *stat = &printer->session->stat;
	struct buffer *out = printer->out;

	(void)step;
	print_header_once(printer);
	if (!printer->printed_stat_heading)
		text_format(out, "%3s %8s %15s %15s %15s %15s EVENT\n", "CPU", "THREAD", "VAL",
			    "ENA", "RUN", "TIME");
	printer->printed_stat_heading = true;
	vector_for_each(reading, &stat->round) {
		text_format(out, "%3d %8d %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " ",
			    reading->cpu, reading->tid, reading->total_value,
			    reading->total_enabled, reading->total_running, stat->time);
		text_escaped(out, span_of_string(reading->event->name));
		buffer_put_byte(out, '\n');
	}
}

static void add_cgroup(struct text_printer *printer, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t id = cursor_u64(&body);

	free(map_get(&printer->cgroups, id));
	map_put(&printer->cgroups, id, memory_copy(cursor_text(&body, cursor_left(&body))));
}

static void take_other_record(struct consumer *consumer, const struct step *step)
{
	struct text_printer *printer = printer_of(consumer);
	const struct record *record = &step->record;

	if (record->type == PERF_RECORD_CGROUP &&
	    fields_requested(&printer->options->fields, TEXT_CGROUP))
		add_cgroup(printer, record);
	calls_apply(&printer->calls, record);
	if (record->type == RECORD_AUXTRACE_ERROR) {
		print_header_once(printer);
		text_print_trace_error(record, printer->out);
	}
	/* Time ordering writes FINISHED_ROUND twice for each round. */
	if (record->type == RECORD_FINISHED_ROUND && printer->finished_rounds++ % 2)
		return;
	if (is_shown(&printer->options->show, record->type))
		print_record(printer, step);
}

static void begin_stream(struct consumer *consumer)
{
	struct text_printer *printer = printer_of(consumer);

	printer->header_is_due = printer->options->header || printer->options->header_only;
	printer->printed_stat_heading = false;
	printer->prefix = (struct prefix_printer){.options = printer->options->time};
}

static void end_stream(struct consumer *consumer)
{
	struct text_printer *printer = printer_of(consumer);

	print_header_once(printer);
	map_free_with_values(&printer->cgroups);
	buffer_free(&printer->prefix.scratch);
	calls_free(&printer->calls);
}

static void finish(struct consumer *consumer)
{
	struct text_printer *printer = printer_of(consumer);

	text_report_view(printer);
	frame_printer_destroy(printer->frames);
	callers_cache_free(&printer->callers);
	source_files_free(&printer->sources);
	free(printer);
}

static struct consumer *text_create(struct session *session, struct output *output,
				    const struct format_options *options)
{
	struct text_printer *printer = memory_new(struct text_printer);
	bool header_only = options->text.header_only;

	printer->consumer = (struct consumer){
		.output = output,
		.begin_stream = begin_stream,
		.sample = header_only ? print_only_header : print_sample,
		.plan = text_plan_batches,
		.samples = text_print_batch,
		.skipped = print_only_header,
		.stat_round = header_only ? print_only_header : print_stat_round,
		.other = header_only ? NULL : take_other_record,
		.end_stream = end_stream,
		.finish = finish,
		.event_state_size = sizeof(struct text_event),
		.init_event = init_event,
		.free_event = free_event,
	};
	printer->session = session;
	printer->out = &output->buffer;
	printer->options = &options->text;
	printer->lookup = format_lookup_flags(options);
	printer->frames = frame_printer_create(session->resolver, options->text.full_source_path);
	return &printer->consumer;
}

const struct output_format text_output_format = {
	.name = "text",
	.create = text_create,
	.fields = UINT64_MAX,
	.takes_text_options = true,
};
