/* The consumer that runs a script, and the handlers of samples. records.c has the other handlers.
 */
#include "script/script.h"

#include "base/diag.h"
#include "base/text.h"
#include "script/export/export.h"
#include "script/handler_names.h"

/* The script's signal handlers, and the output of its threads, wait no longer than this. */
#define IDLE_INTERVAL_MS 200

static struct script *script_of(struct consumer *consumer)
{
	return container_of(consumer, struct script, consumer);
}

static void init_tracepoint(struct script *script, struct script_event *state)
{
	const struct tracepoint *tracepoint = state->tracepoint;
	struct buffer name = {0};

	text_format(&name, "%s%s%s", tracepoint->system, script->engine->separator,
		    tracepoint->name);
	state->trace_name = script_keep(script, buffer_span(&name));
	name.size = 0;
	put_tracepoint_handler_name(&name, tracepoint, script->engine->separator);
	state->handler_name = script_keep(script, buffer_span(&name));
	buffer_free(&name);

	const struct argument common[TRACE_FIRST_FIELD] = {
		[TRACE_EVENT_NAME] = {ARGUMENT_NAME, .name = state->trace_name},
		[TRACE_CONTEXT].type = ARGUMENT_CONTEXT,
		[TRACE_CPU].type = ARGUMENT_SIGNED,
		[TRACE_SECONDS].type = ARGUMENT_UNSIGNED,
		[TRACE_NANOSECONDS].type = ARGUMENT_UNSIGNED,
		[TRACE_TID].type = ARGUMENT_SIGNED,
		[TRACE_COMM].type = ARGUMENT_COMM,
		[TRACE_CALLCHAIN].type = ARGUMENT_CALLCHAIN,
	};

	state->arguments =
		memory_zeroed(TRACE_FIRST_FIELD + tracepoint->field_count, sizeof(*common));
	memcpy(state->arguments, common, sizeof(common));
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		if (!tracepoint->fields[i].is_common)
			vector_push(
				&state->field_names,
				script_keep(script, span_of_string(tracepoint->fields[i].name)));
	}
}

static void announce_tracepoint(struct script *script, const struct script_event *state)
{
	if (!state->tracepoint) {
		diag_alert("%s: the recording has no usable format for %s; its samples go to "
			   "process_event",
			   script->session->header->input, state->name);
		return;
	}
	for (const struct trace_labels *labels = tracepoint_labels(state->tracepoint);
	     labels && !script->ended; labels = labels->next)
		script->engine->define_labels(script, state->trace_name, labels);
}

static void init_event(struct consumer *consumer, const struct event *event, void *memory)
{
	struct script *script = script_of(consumer);
	struct script_event *state = memory;

	state->name = script_keep(script, span_of_string(event->name));
	buffer_put_span(&state->attr, event->attr_bytes);
	buffer_fill(&state->attr, 0,
		    ATTR_PORTABLE_SIZE - min_u64(state->attr.size, ATTR_PORTABLE_SIZE));
	if (script->session->header->arch)
		script->arch = script_keep(script, span_of_string(script->session->header->arch));
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return;
	state->tracepoint = session_tracepoint(script->session, event);
	if (state->tracepoint)
		init_tracepoint(script, state);
	vector_extend(&script->announced, (size_t)event->index + 1);
	if (!script->announced.items[event->index])
		announce_tracepoint(script, state);
	script->announced.items[event->index] = true;
}

static void free_event(struct consumer *consumer, void *memory)
{
	struct script_event *state = memory;

	(void)consumer;
	buffer_free(&state->attr);
	vector_free(&state->field_names);
	free(state->arguments);
}

/* perf's test: the last byte is a NUL, and all is printable ASCII up to the first one. */
static bool looks_like_text(struct span bytes)
{
	if (!bytes.size || bytes.data[bytes.size - 1])
		return false;
	for (const uint8_t *at = bytes.data; *at; at++) {
		if (*at >= 0x7f || (*at < ' ' && *at != '\t' && *at != '\n' && *at != '\r'))
			return false;
	}
	return true;
}

/* As perf does for Perl, this reads an array as one integer, and gives 0 if none has its size. */
static struct argument scalar_of_array(const struct tracepoint *tracepoint,
				       const struct trace_field *field, struct span bytes)
{
	struct trace_field whole = {.element_size = (uint8_t)bytes.size};

	if (trace_field_may_be_text(field)) {
		bytes.size = strnlen((const char *)bytes.data, bytes.size);
		return (struct argument){ARGUMENT_TEXT, .bytes = bytes};
	}
	if (bytes.size != 2 && bytes.size != 4 && bytes.size != 8)
		return unsigned_argument(0);
	return unsigned_argument(tracepoint_element(tracepoint, &whole, bytes, 0));
}

static void read_field(const struct script_engine *engine, struct argument *argument,
		       const struct tracepoint *tracepoint, const struct trace_field *field,
		       struct span raw)
{
	bool is_array = field->kind == FIELD_STRING || field->kind == FIELD_ARRAY;
	struct span bytes;

	if (!tracepoint_bytes(tracepoint, field, raw, &bytes)) {
		argument->type = ARGUMENT_NONE;
	} else if (is_array && engine->arrays_are_scalars) {
		*argument = scalar_of_array(tracepoint, field, bytes);
	} else if (is_array) {
		bool is_text = looks_like_text(bytes) && trace_field_may_be_text(field);

		argument->type = is_text ? ARGUMENT_TEXT : ARGUMENT_BYTES;
		argument->bytes.data = bytes.data;
		argument->bytes.size = is_text ? strlen((const char *)bytes.data) : bytes.size;
	} else {
		/* perf keeps the sign only of a 64-bit field, and scripts expect that. */
		bool is_narrow = field->size < sizeof(uint64_t);

		argument->type =
			field->is_signed && !is_narrow ? ARGUMENT_SIGNED : ARGUMENT_UNSIGNED;
		argument->number = tracepoint_element(tracepoint, field, bytes, 0) &
				   (is_narrow ? (1ULL << 8 * field->size) - 1 : UINT64_MAX);
	}
}

static void dispatch_tracepoint(struct script *script, const struct script_event *event,
				const struct sample *sample)
{
	const struct script_engine *engine = script->engine;
	const struct tracepoint *tracepoint = event->tracepoint;
	struct script_handler *own = engine->find(script, event->trace_name);

	if (!own && event->handler_name != event->trace_name)
		own = engine->find(script, event->handler_name);

	struct script_handler *handler = own ? own : engine->find(script, "trace_unhandled");

	if (!handler)
		return;

	struct argument *arguments = event->arguments;
	size_t count = TRACE_FIRST_FIELD;

	arguments[TRACE_CPU].number = (uint64_t)sample->cpu;
	arguments[TRACE_SECONDS].number = sample->time / NS_PER_SECOND;
	arguments[TRACE_NANOSECONDS].number = sample->time % NS_PER_SECOND;
	arguments[TRACE_TID].number = (uint64_t)sample->tid;
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		if (!tracepoint->fields[i].is_common)
			read_field(engine, &arguments[count++], tracepoint, &tracepoint->fields[i],
				   sample->raw);
	}
	(own ? engine->call_tracepoint : engine->call_unhandled)(script, handler, arguments, count);
}

static void stop_if_ended(struct script *script)
{
	if (unlikely(script->ended))
		session_stop(script->session);
}

static void dispatch_sample(struct consumer *consumer, const struct step *step)
{
	struct script *script = script_of(consumer);
	const struct script_event *event = session_event_state(script->session, step->record.event);
	struct script_handler *handler;

	script->step = step;
	script->event = event;
	if (!script->ended && event->tracepoint)
		dispatch_tracepoint(script, event, &step->sample);
	else if (!script->ended && script->export)
		export_sample(script->export);
	if (!script->ended && !script->export &&
	    (!event->tracepoint || script->engine->process_event_gets_all) &&
	    (handler = script->engine->find(script, "process_event")))
		script->engine->call_process_event(script, handler);
	script->step = NULL;
	script->event = NULL;
	stop_if_ended(script);
}

static void dispatch_other(struct consumer *consumer, const struct step *step)
{
	script_handle_record(script_of(consumer), step);
	stop_if_ended(script_of(consumer));
}

static void end_stream(struct consumer *consumer)
{
	struct script *script = script_of(consumer);

	if (script->export)
		export_end_stream(script->export);
	script->stat_unaggregated = script->stat_unscaled = false;
	vector_free(&script->announced);
}

static int tick(struct consumer *consumer, bool idle)
{
	struct script *script = script_of(consumer);

	if (idle && !script->ended)
		script->engine->idle(script);
	stop_if_ended(script);
	return IDLE_INTERVAL_MS;
}

void script_run(struct script *script, struct session *session)
{
	script->consumer = (struct consumer){.sample = dispatch_sample,
					     .stat_round = dispatch_other,
					     .other = dispatch_other,
					     .end_stream = end_stream,
					     .tick = tick,
					     .event_state_size = sizeof(struct script_event),
					     .init_event = init_event,
					     .free_event = free_event};
	script->session = session;
	script_call(script, "trace_begin", NULL, 0, 0);
	if (script->export)
		export_begin(script->export);
	stop_if_ended(script);
	session_run(session, &script->consumer);
	/* If no input could be read at all, a summary would mislead. */
	if (session->stream_number || diag_status() != STATUS_FAILED)
		script_call(script, "trace_end", NULL, 0, 0);
	if (!script->ended)
		script->engine->idle(script);
	script->session = NULL;
}

int script_close(struct script *script)
{
	struct intern names = script->names;

	export_destroy(script->export);
	vector_free(&script->frames);

	int status = script->engine->close(script);

	intern_free(&names);
	return status;
}
