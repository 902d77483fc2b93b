#include "script/starter.h"

#include "base/text.h"
#include "script/handler_names.h"

#define WRAP_COLUMN 96

/* The names that every tracepoint's handler uses. */
static const char common_names[] = "event_name context common_cpu common_secs common_nsecs "
				   "common_pid common_comm common_callchain ";

struct starter {
	struct consumer consumer;
	const struct script_engine *engine;
	struct session *session;
	bool has_readings; /* in the current stream */
	struct buffer *out;
	struct intern handlers; /* written so far */
	struct buffer name;
};

static bool is_new(struct starter *starter, struct span handler)
{
	size_t known = starter->handlers.keys.count;

	return intern_add(&starter->handlers, handler) == known;
}

static void put_once(struct starter *starter, const char *text)
{
	if (is_new(starter, span_of_string(text)))
		buffer_put_string(starter->out, text);
}

static void reserve(struct intern *taken, const char *words)
{
	for (; *words; words = strchr(words, ' ') + 1)
		intern_add(taken, span_of(words, strcspn(words, " ")));
}

/* Adds to `taken` a name for the field that is valid and not in it yet. */
static const char *parameter_for(struct intern *taken, const struct trace_field *field)
{
	struct buffer name = {0};

	if (*field->name <= '9')
		buffer_put_byte(&name, '_');
	put_identifier(&name, field->name);
	while (intern_find(taken, buffer_span(&name)) != INTERN_ABSENT)
		buffer_put_byte(&name, '_');

	uint32_t number = intern_add(taken, buffer_span(&name));

	buffer_free(&name);
	return intern_text(taken, number);
}

static const char *namer_of(const struct tracepoint *tracepoint, const struct trace_field *field)
{
	const struct trace_labels *labels = tracepoint_labels(tracepoint);

	while (labels && labels->field != field)
		labels = labels->next;
	if (!labels || (field->kind != FIELD_SIGNED && field->kind != FIELD_UNSIGNED))
		return NULL;
	return labels->delimiter ? "flag_str" : "symbol_str";
}

static void put_tracepoint_handler(struct starter *starter, const struct tracepoint *tracepoint)
{
	const struct starter_language *language = starter->engine->starter;
	struct buffer parameters = {0}, fields = {0};
	struct intern taken = {0};
	size_t line_start = 0;

	put_tracepoint_handler_name(&starter->name, tracepoint, starter->engine->separator);
	if (!is_new(starter, buffer_span(&starter->name)))
		return;
	reserve(&taken, common_names);
	reserve(&taken, language->reserved);
	text_format(&parameters, "        %scommon_callchain", language->sigil);
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];

		if (field->is_common)
			continue;

		const char *parameter = parameter_for(&taken, field);

		buffer_put_byte(&parameters, ',');
		if (parameters.size - line_start + strlen(parameter) > WRAP_COLUMN) {
			line_start = parameters.size + 1;
			buffer_put_string(&parameters, "\n       ");
		}
		text_format(&parameters, " %s%s", language->sigil, parameter);
		language->put_field(&fields, field, parameter, namer_of(tracepoint, field));
	}
	language->put_tracepoint_handler(starter->out, buffer_string(&starter->name),
					 buffer_string(&parameters), buffer_string(&fields));
	intern_free(&taken);
	buffer_free(&parameters);
	buffer_free(&fields);
}

static void put_stat_handler(struct starter *starter, const struct event *event)
{
	put_stat_handler_name(&starter->name, event);
	if (is_new(starter, buffer_span(&starter->name)))
		starter->engine->starter->put_stat_handler(starter->out,
							   buffer_string(&starter->name));
}

static void note_readings(struct consumer *consumer, const struct step *step)
{
	container_of(consumer, struct starter, consumer)->has_readings |=
		step->record.type == RECORD_STAT;
}

static void put_handlers_of_stream(struct consumer *consumer)
{
	struct starter *starter = container_of(consumer, struct starter, consumer);
	const struct starter_language *language = starter->engine->starter;

	put_once(starter, language->head);
	vector_for_each(event, &starter->session->header->events) {
		const struct tracepoint *tracepoint = session_tracepoint(starter->session, *event);

		starter->name.size = 0;
		if (starter->has_readings)
			put_stat_handler(starter, *event);
		else if (tracepoint)
			put_tracepoint_handler(starter, tracepoint);
		else
			put_once(starter, language->sample_handler);
	}
	if (starter->has_readings)
		put_once(starter, language->interval_handler);
	starter->has_readings = false;
}

static void finish(struct consumer *consumer)
{
	struct starter *starter = container_of(consumer, struct starter, consumer);

	if (starter->handlers.keys.count)
		buffer_put_string(starter->out, starter->engine->starter->tail);
	intern_free(&starter->handlers);
	buffer_free(&starter->name);
	free(starter);
}

struct consumer *starter_create(const struct script_engine *engine, struct session *session,
				struct output *output)
{
	struct starter *starter = memory_new(struct starter);

	starter->consumer = (struct consumer){.output = output,
					      .other = note_readings,
					      .end_stream = put_handlers_of_stream,
					      .finish = finish};
	starter->engine = engine;
	starter->session = session;
	starter->out = &output->buffer;
	return &starter->consumer;
}
