/* The starter script. Names come from a recording, so only letters and digits reach it. */
#include "script/python/private.h"

#include "base/text.h"
#include "script/handler_names.h"

#define WRAP_COLUMN 96

static const char script_head[] =
	"# Handlers for the events of a recording. Run them with: pscript THIS_FILE RECORDING\n"
	"# See pscript(1) for the other handlers and for the helper modules.\n"
	"import os\n"
	"import sys\n"
	"\n"
	"# Only perf script needs this.\n"
	"sys.path.append(os.environ[\"PERF_EXEC_PATH\"] +\n"
	"                \"/scripts/python/Perf-Trace-Util/lib/Perf/Trace\")\n"
	"\n"
	"from Core import *\n"
	"from perf_trace_context import *\n"
	"\n\n"
	"def trace_begin():\n"
	"    print(\"in trace_begin\")\n"
	"\n\n"
	"def trace_end():\n"
	"    print(\"in trace_end\")\n";

static const char sample_handler[] =
	"\n\n"
	"def process_event(event):\n"
	"    sample = event[\"sample\"]\n"
	"    secs, nsecs = divmod(sample[\"time\"], 10**9)\n"
	"    show(event[\"ev_name\"], secs, nsecs, sample[\"tid\"], event[\"comm\"], event[\"callchain\"], {\n"
	"        \"period\": sample[\"period\"],\n"
	"        \"ip\": hex(sample[\"ip\"]),\n"
	"        \"symbol\": event.get(\"symbol\", \"[unknown]\"),\n"
	"        \"dso\": event.get(\"dso\", \"[unknown]\"),\n"
	"    })\n";

static const char interval_handler[] = "\n\n"
				       "def stat__interval(time):\n"
				       "    print(f\"end of interval at {time / 1e9:.9f}\")\n";

static const char script_tail[] =
	"\n\n"
	"def trace_unhandled(event_name, context, fields):\n"
	"    show(event_name, fields[\"common_s\"], fields[\"common_ns\"], fields[\"common_pid\"],\n"
	"         fields[\"common_comm\"], fields[\"common_callchain\"],\n"
	"         {name: value for name, value in fields.items() if not name.startswith(\"common_\")})\n"
	"\n\n"
	"def show(event_name, secs, nsecs, tid, comm, callchain, fields):\n"
	"    values = \", \".join(f\"{name}={value}\" for name, value in fields.items())\n"
	"    print(f\"{event_name:<28} {secs:6}.{nsecs:09} {tid:8} {comm:<16} {values}\")\n"
	"    for frame in callchain:\n"
	"        name = frame[\"sym\"][\"name\"] if \"sym\" in frame else \"[unknown]\"\n"
	"        print(f\"\\t{frame['ip']:16x} {name} ({frame.get('dso', '[unknown]')})\")\n";

/* Python's keywords, and the names that a handler's body uses. */
static const char reserved[] =
	"False None True and as assert async await break class continue def del elif else except "
	"finally for from global if import in is lambda nonlocal not or pass raise return try while "
	"with yield __debug__ show flag_str symbol_str event_name context common_cpu common_secs "
	"common_nsecs common_pid common_comm common_callchain ";

struct starter {
	struct consumer consumer;
	struct session *session;
	bool has_readings; /* in the current stream */
	struct buffer *out;
	struct intern handlers; /* written so far */
	struct buffer name;
};

/* Starts the handler named in `name`. Returns false if it has been written before. */
static bool begin_handler(struct starter *starter)
{
	size_t known = starter->handlers.keys.count;

	if (intern_add(&starter->handlers, buffer_span(&starter->name)) != known)
		return false;
	text_format(starter->out, "\n\ndef %s(", buffer_string(&starter->name));
	return true;
}

static void put_once(struct starter *starter, const char *text)
{
	size_t known = starter->handlers.keys.count;

	if (intern_add(&starter->handlers, span_of_string(text)) == known)
		buffer_put_string(starter->out, text);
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

static void put_field_entry(struct buffer *out, const struct tracepoint *tracepoint,
			    const struct trace_field *field, const char *parameter)
{
	const struct trace_labels *labels = tracepoint_labels(tracepoint);
	bool is_number = field->kind == FIELD_SIGNED || field->kind == FIELD_UNSIGNED;

	while (labels && labels->field != field)
		labels = labels->next;
	if (labels && is_number)
		text_format(out, "        \"%s\": %s_str(event_name, \"%s\", %s) or %s,\n",
			    field->name, labels->delimiter ? "flag" : "symbol", field->name,
			    parameter, parameter);
	else if (field->kind == FIELD_POINTER)
		text_format(out, "        \"%s\": f\"{%s:#x}\",\n", field->name, parameter);
	else
		text_format(out, "        \"%s\": %s,\n", field->name, parameter);
}

static void put_tracepoint_handler(struct starter *starter, const struct tracepoint *tracepoint)
{
	struct buffer *out = starter->out, entries = {0};
	struct intern taken = {0};

	put_tracepoint_handler_name(&starter->name, tracepoint, python_engine.separator);
	if (!begin_handler(starter))
		return;
	for (const char *word = reserved; *word; word = strchr(word, ' ') + 1)
		intern_add(&taken, span_of(word, strcspn(word, " ")));
	buffer_put_string(out, "\n        event_name, context, common_cpu, common_secs, "
			       "common_nsecs, common_pid, common_comm,\n");

	size_t line_start = out->size;

	buffer_put_string(out, "        common_callchain");
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		if (tracepoint->fields[i].is_common)
			continue;

		const char *parameter = parameter_for(&taken, &tracepoint->fields[i]);

		buffer_put_byte(out, ',');
		if (out->size - line_start + strlen(parameter) > WRAP_COLUMN) {
			line_start = out->size + 1;
			buffer_put_string(out, "\n       ");
		}
		text_format(out, " %s", parameter);
		put_field_entry(&entries, tracepoint, &tracepoint->fields[i], parameter);
	}
	text_format(out,
		    "):\n    show(event_name, common_secs, common_nsecs, common_pid, common_comm, "
		    "common_callchain, {\n%s    })\n",
		    buffer_string(&entries));
	intern_free(&taken);
	buffer_free(&entries);
}

static void put_stat_handler(struct starter *starter, const struct event *event)
{
	put_stat_handler_name(&starter->name, event);
	if (begin_handler(starter))
		text_format(starter->out,
			    "cpu, thread, time, value, enabled, running):\n"
			    "    print(f\"%s cpu={cpu} thread={thread} value={value}\")\n",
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

	put_once(starter, script_head);
	vector_for_each(event, &starter->session->header->events) {
		const struct tracepoint *tracepoint = session_tracepoint(starter->session, *event);

		starter->name.size = 0;
		if (starter->has_readings)
			put_stat_handler(starter, *event);
		else if (tracepoint)
			put_tracepoint_handler(starter, tracepoint);
		else
			put_once(starter, sample_handler);
	}
	if (starter->has_readings)
		put_once(starter, interval_handler);
	starter->has_readings = false;
}

static void finish(struct consumer *consumer)
{
	struct starter *starter = container_of(consumer, struct starter, consumer);

	if (starter->handlers.keys.count)
		buffer_put_string(starter->out, script_tail);
	intern_free(&starter->handlers);
	buffer_free(&starter->name);
	free(starter);
}

struct consumer *python_create_starter(struct session *session, struct output *output)
{
	struct starter *starter = memory_new(struct starter);

	starter->consumer = (struct consumer){.output = output,
					      .other = note_readings,
					      .end_stream = put_handlers_of_stream,
					      .finish = finish};
	starter->session = session;
	starter->out = &output->buffer;
	return &starter->consumer;
}
