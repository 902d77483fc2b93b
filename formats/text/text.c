#include <inttypes.h>

#include "base/diag.h"
#include "base/text.h"
#include "formats/text/describe.h"
#include "formats/text/printer.h"

static size_t widest_event_name(const struct stream_header *header)
{
	size_t widest = 0;

	vector_for_each(event, &header->events)
		widest = max_u64(widest, strlen((*event)->name));
	return widest;
}

static void make_plan(struct text_printer *printer, const struct event *event, size_t name_width)
{
	const struct text_options *options = printer->options;
	struct plan *plan = &printer->plans.items[event->index];
	bool has_stack = !options->hide_call_graph && event_has_stacks(event);

	plan->fields = fields_of_event(&options->fields, event, has_stack, &plan->missing);
	plan->shows_stack = has_stack && (plan->fields & TEXT_IP);
	plan->selected = event_choice_takes(&printer->chosen, event) && plan->fields;
	plan->switches_on = options->switch_on && event_choice_takes(&printer->switch_on, event);
	plan->switches_off = options->switch_off && event_choice_takes(&printer->switch_off, event);
	buffer_fill(&plan->name, ' ', name_width - strlen(event->name));
	text_escaped(&plan->name, span_of_string(event->name));
	buffer_put_string(&plan->name, ": ");
}

static void drop_plans(struct text_printer *printer)
{
	vector_for_each(plan, &printer->plans) {
		buffer_free(&plan->name);
		buffer_free(&plan->label);
	}
	vector_free(&printer->plans);
	event_choice_forget(&printer->chosen);
	event_choice_forget(&printer->switch_on);
	event_choice_forget(&printer->switch_off);
}

/* Only stacks show inline frames, and finding them means reading debug information. */
static void choose_detail(struct text_printer *printer)
{
	const struct text_options *options = printer->options;
	bool any_stack = false;

	vector_for_each(plan, &printer->plans)
		any_stack |= plan->shows_stack && plan->selected;
	/* The text of a stack's frames is cached by place, so it needs one for each address. */
	resolver_want_whole_functions(printer->session->resolver, !any_stack);
	resolver_want(printer->session->resolver, options->inlines && any_stack,
		      fields_requested(&options->fields, TEXT_SOURCE_FIELDS));
}

/* Makes the plans of the events that have none yet. */
static void make_plans(struct text_printer *printer)
{
	const struct stream_header *header = printer->session->header;
	size_t name_width = widest_event_name(header), first = printer->plans.count;

	vector_extend(&printer->plans, header->events.count);
	for (size_t i = first; i < header->events.count; i++)
		make_plan(printer, header->events.items[i], name_width);
	choose_detail(printer);
	if (fields_requested(&printer->options->fields, TEXT_IREGS | TEXT_UREGS))
		decode_register_names(header->arch, &printer->registers);
	(void)prefix_learn_wall_clock(&printer->prefix, header);
}

static inline struct plan *plan_of(struct text_printer *printer, const struct event *event)
{
	if (unlikely(event->index >= printer->plans.count))
		make_plans(printer);
	return &printer->plans.items[event->index];
}

/* Printing on without a column that was asked for would shift the others under a script. */
static bool vet_plan(struct text_printer *printer, struct plan *plan, const struct event *event)
{
	const char *input = printer->session->header->input;

	if ((plan->fields & TEXT_TOD) &&
	    (!printer->prefix.has_wall_clock || !event->attr.use_clockid))
		plan->missing |= TEXT_TOD;
	if (plan->missing) {
		diag_fail("%s: the samples of %s have no %s; record with %s, or leave it out of -F",
			  input, event->name, field_name(plan->missing),
			  field_remedy(plan->missing));
		printer->stopped = true;
		reader_stop(printer->session->reader);
		return false;
	}
	if (plan->fields & TEXT_TRACE)
		plan->tracepoint = session_tracepoint(printer->session, event);
	plan->vetted = true;
	return true;
}

static bool passes_switches(struct text_printer *printer, const struct plan *plan)
{
	if (printer->switched_off ? !plan->switches_on : !plan->switches_off)
		return !printer->switched_off;
	printer->switched_off = !printer->switched_off;
	return printer->options->show.on_off;
}

/* The header waits for the first line, by when the stream has said all that it will. */
static void print_due_header(struct text_printer *printer)
{
	if (printer->header_is_due)
		describe_header(printer->session->header, printer->options->full_header,
				printer->out);
	printer->header_is_due = false;
}

static inline void take_sample(struct text_printer *printer, const struct step *step)
{
	if (unlikely(printer->header_is_due))
		print_due_header(printer);

	struct plan *plan = plan_of(printer, step->record.event);

	if (passes_switches(printer, plan) && plan->selected &&
	    (likely(plan->vetted) || vet_plan(printer, plan, step->record.event)))
		text_print_sample(printer, plan, step);
}

static bool is_shown(const struct shown_records *show, uint32_t type)
{
	switch (type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return show->task;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return show->mmap;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return show->context_switch;
	case PERF_RECORD_NAMESPACES:
		return show->namespaces;
	case PERF_RECORD_CGROUP:
		return show->cgroup;
	case PERF_RECORD_LOST:
		return show->lost;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return show->throttle;
	case PERF_RECORD_KSYMBOL:
		return show->bpf || show->text_poke;
	case PERF_RECORD_BPF_EVENT:
		return show->bpf;
	case PERF_RECORD_TEXT_POKE:
		return show->text_poke;
	case RECORD_FINISHED_ROUND:
		return show->round;
	default:
		return false;
	}
}

/* Some records name the task that they are about, which their trailer need not. */
static const struct thread *subject_of(struct text_printer *printer, const struct step *step,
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

static void print_other_record(struct text_printer *printer, const struct step *step)
{
	print_due_header(printer);
	if (step->record.event) {
		const struct plan *plan = plan_of(printer, step->record.event);
		struct sample identity = step->sample;
		const struct thread *thread = subject_of(printer, step, &identity);

		prefix_print(&printer->prefix,
			     plan->fields &
				     (printer->prefix.has_wall_clock ? ~0ULL : ~(uint64_t)TEXT_TOD),
			     plan->shows_stack, thread, &identity, &step->record, printer->out);
	}
	describe_record_type(step->record.type, printer->out);
	describe_kernel_record(printer->session->header, &step->record, printer->out);
	buffer_put_byte(printer->out, '\n');
}

static void print_counts(struct text_printer *printer)
{
	struct buffer *out = printer->out;

	print_due_header(printer);
	if (!printer->saw_counts)
		text_format(out, "%3s %8s %15s %15s %15s %15s EVENT\n", "CPU", "THREAD", "VAL",
			    "ENA", "RUN", "TIME");
	printer->saw_counts = true;
	vector_for_each(count, &printer->counts.round) {
		if (!event_choice_takes(&printer->chosen, count->event))
			continue;
		text_format(out, "%3d %8d %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " ",
			    count->cpu, count->tid, count->total_value, count->total_enabled,
			    count->total_running, printer->counts.time);
		text_escaped(out, span_of_string(count->event->name));
		buffer_put_byte(out, '\n');
	}
}

static void learn_cgroup(struct text_printer *printer, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t id = cursor_u64(&body);

	free(map_get(&printer->cgroups, id));
	map_put(&printer->cgroups, id, memory_copy(cursor_text(&body, cursor_left(&body))));
}

static void take_other_record(struct text_printer *printer, const struct step *step)
{
	const struct record *record = &step->record;

	if (record->type == PERF_RECORD_CGROUP &&
	    fields_requested(&printer->options->fields, TEXT_CGROUP))
		learn_cgroup(printer, record);
	/* Sorting makes marks in pairs. */
	if (record->type == RECORD_FINISHED_ROUND && printer->marks++ % 2)
		return;
	if (record_may_rename_events(record))
		drop_plans(printer);
	if (is_shown(&printer->options->show, record->type))
		print_other_record(printer, step);
	else if (!record_is_from_kernel(record) &&
		 stat_rounds_apply(&printer->counts, printer->session->header, record))
		print_counts(printer);
}

static void take_step(struct format *format, const struct step *step)
{
	struct text_printer *printer = container_of(format, struct text_printer, format);

	if (unlikely(printer->stopped))
		return;
	if (likely(step->record.type == PERF_RECORD_SAMPLE))
		take_sample(printer, step);
	else
		take_other_record(printer, step);
}

static void take_step_for_header(struct format *format, const struct step *step)
{
	if (step->record.type == PERF_RECORD_SAMPLE || step->record.type == RECORD_STAT_ROUND)
		print_due_header(container_of(format, struct text_printer, format));
}

static void begin_stream(struct format *format)
{
	struct text_printer *printer = container_of(format, struct text_printer, format);
	const struct text_options *options = printer->options;

	printer->header_is_due = options->header || options->header_only;
	printer->switched_off = options->switch_on;
	printer->saw_counts = false;
	printer->prefix = (struct prefix_printer){.style = options->time};
}

static void end_stream(struct format *format)
{
	struct text_printer *printer = container_of(format, struct text_printer, format);

	print_due_header(printer);
	event_choice_end_stream(&printer->chosen, printer->session->header);
	event_choice_end_stream(&printer->switch_on, printer->session->header);
	event_choice_end_stream(&printer->switch_off, printer->session->header);
	drop_plans(printer);
	map_free_with_values(&printer->cgroups);
	stat_rounds_free(&printer->counts);
	prefix_printer_free(&printer->prefix);
}

static void finish(struct format *format)
{
	struct text_printer *printer = container_of(format, struct text_printer, format);

	event_choice_finish(&printer->chosen);
	event_choice_finish(&printer->switch_on);
	event_choice_finish(&printer->switch_off);
	frame_printer_destroy(printer->frames);
	source_files_destroy(printer->sources);
	free(printer);
}

struct format *text_format_create(struct session *session, struct output *output,
				  const struct text_options *options)
{
	struct text_printer *printer = memory_new(struct text_printer);

	printer->format =
		(struct format){begin_stream, end_stream,
				options->header_only ? take_step_for_header : take_step, finish};
	printer->session = session;
	printer->out = &output->buffer;
	printer->options = options;
	printer->chosen.wanted = options->event;
	printer->switch_on.wanted = options->switch_on;
	printer->switch_off.wanted = options->switch_off;
	printer->frames = frame_printer_create(options->full_source_path);
	return &printer->format;
}
