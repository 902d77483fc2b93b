#include "session/session_private.h"

struct session *session_create(struct reader *reader, const struct session_options *options)
{
	struct replay *replay = memory_new(struct replay);

	replay->options = *options;
	replay->session.reader = reader;
	replay->session.header = reader_header(reader);
	replay->session.resolver = resolver_create(&replay->options.names);
	resolver_follow_time(replay->session.resolver, &replay->step.sample.time);
	replay->session.stacks = stack_builder_create(replay->session.resolver);
	return &replay->session;
}

static void end_stream(struct replay *replay)
{
	struct session *session = &replay->session;

	if (!session->machine)
		return;
	order_destroy(replay->order);
	replay->order = NULL;
	if (!replay->options.as_filter)
		loss_report(&session->loss, session->header);
	loss_free(&session->loss);
	if (replay->tracepoints.release)
		replay->tracepoints.release(&replay->tracepoints);
	resolver_end_stream(session->resolver);
	session->machine->forget_process = NULL;
	machine_destroy(session->machine);
	session->machine = NULL;
	map_free(&replay->counter_totals);
	replay->counters.count = 0;
}

void session_destroy(struct session *session)
{
	struct replay *replay = replay_of(session);

	end_stream(replay);
	stack_builder_destroy(replay->session.stacks);
	resolver_destroy(session->resolver);
	free(replay);
}

bool session_next_stream(struct session *session)
{
	struct replay *replay = replay_of(session);

	end_stream(replay);
	if (!reader_next_stream(session->reader))
		return false;
	session->stream_number++;
	session->machine = machine_create();
	resolver_begin_stream(session->resolver, session->header, session->machine);
	stack_builder_begin_stream(replay->session.stacks, session->header, session->machine);
	if (!replay->options.unordered)
		replay->order = order_create(&replay->options.order, session->header,
					     order_read_reader, session->reader);
	return true;
}

bool session_stream_is_whole(const struct session *session)
{
	const struct order *order = replay_of(session)->order;

	return reader_stream_is_whole(session->reader) && !(order && order_failed(order));
}

/* Turns the step into that of the sample's next counter that advanced, if there is one. */
static bool next_counter(struct replay *replay)
{
	struct step *step = &replay->step;

	while (replay->next_counter < replay->counters.count) {
		struct read_value read = read_values_at(&replay->counters, replay->next_counter++);
		const struct event *event = header_event_by_id(replay->session.header, read.id);
		/* An inherited counter has a total for each thread, all under one id. */
		uint64_t key =
			read.id ^
			(step->record.event->attr.inherit ? (uint64_t)step->sample.tid << 40 : 0);
		uint64_t before = map_get_number(&replay->counter_totals, key);

		if (!event || read.value == before)
			continue;
		map_put_number(&replay->counter_totals, key, read.value);
		step->event = event;
		step->sample.id = read.id;
		step->sample.period = read.value > before ? read.value - before : read.value;
		return true;
	}
	return false;
}

/* False if the sample yields no step. */
static inline bool enter_sample(struct replay *replay)
{
	struct step *step = &replay->step;
	const struct event *event = step->event;

	(void)sample_parse(&step->record, &step->sample);
	step->thread = machine_thread(replay->session.machine, step->sample.pid, step->sample.tid);
	if (unlikely(step->thread->process->before_exec.mappings.count) &&
	    step->sample.cpumode == PERF_RECORD_MISC_USER)
		process_left_exec(step->thread->process);
	loss_of(&replay->session.loss, event)->samples++;
	replay->stack = NULL;
	if (likely(!event_has(event, PERF_SAMPLE_READ)) || replay->options.as_filter ||
	    !(event->attr.read_format & PERF_FORMAT_ID))
		return true;

	struct cursor block = cursor_over(step->sample.extras.read);

	replay->counters = read_values_parse(&block, event->attr.read_format);
	replay->next_counter = 0;
	return next_counter(replay);
}

static void choose_detail(struct replay *replay)
{
	const struct resolver_options *names = &replay->options.names;
	bool any_stack = false;

	vector_for_each(event, &replay->session.header->events)
		any_stack |= event_has_stacks(*event);
	resolver_want(replay->session.resolver, names->inlines && any_stack, names->lines);
}

static void enter_other(struct replay *replay)
{
	struct session *session = &replay->session;
	struct step *step = &replay->step;

	if (step->record.type == RECORD_ATTR && replay->options.inlines_only_in_stacks)
		choose_detail(replay);
	trailer_parse(&step->record, &step->sample);
	machine_apply(session->machine, &step->record);
	resolver_apply(session->resolver, &step->record);
	stack_builder_apply(session->stacks, &step->record);
	loss_apply(&session->loss, session->header, &step->record);
	step->thread =
		step->event ? machine_thread(session->machine, step->sample.pid, step->sample.tid)
			    : NULL;
}

const struct step *session_next(struct session *session)
{
	struct replay *replay = replay_of(session);
	struct step *step = &replay->step;

	if (unlikely(replay->next_counter < replay->counters.count) && next_counter(replay))
		return step;
	while (replay->order ? order_next(replay->order, &step->record)
			     : reader_next(session->reader, &step->record)) {
		step->event = step->record.event;
		if (unlikely(step->record.type != PERF_RECORD_SAMPLE)) {
			enter_other(replay);
			return step;
		}
		if (likely(enter_sample(replay)))
			return step;
	}
	return NULL;
}

void session_drain(struct session *session, void (*visit)(void *context, const struct step *step),
		   void *context)
{
	struct replay *replay = replay_of(session);
	struct step *step = &replay->step;
	const struct record being_read = step->record;

	while (replay->order && order_drain(replay->order, &step->record)) {
		step->event = step->record.event;
		if (step->record.type == PERF_RECORD_SAMPLE)
			(void)enter_sample(replay);
		else
			enter_other(replay);
		visit(context, step);
	}
	step->record = being_read;
}

const struct stack *session_stack(struct session *session)
{
	struct replay *replay = replay_of(session);
	const struct step *step = &replay->step;

	if (!replay->stack)
		replay->stack = stack_build(replay->session.stacks, step->record.event,
					    &step->sample, step->thread->process);
	return replay->stack;
}

static inline struct frame frame_in_mode(struct session *session, unsigned cpumode,
					 uint64_t address)
{
	const struct step *step = &replay_of(session)->step;
	const struct sample_context site = {step->thread->process, step->sample.time, cpumode, 0};
	struct frame frame;

	resolver_frame(session->resolver, &site, address, false, &frame);
	return frame;
}

struct frame session_ip_frame(struct session *session)
{
	const struct sample *sample = &replay_of(session)->step.sample;

	return frame_in_mode(session, sample->cpumode, sample->ip);
}

/* Where the kernel's addresses begin depends on the architecture; the mappings tell. */
struct frame session_frame_at(struct session *session, uint64_t address)
{
	const struct process *process = replay_of(session)->step.thread->process;
	bool in_user = machine_mapping(session->machine, process, PERF_RECORD_MISC_USER, address) ||
		       !address_space_find(&session->machine->kernel, address);

	return frame_in_mode(session, in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
			     address);
}
