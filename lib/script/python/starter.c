/* The starter script's text in Python. */
#include "script/starter.h"

#include "base/text.h"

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
	"with yield __debug__ show flag_str symbol_str ";

static void put_field(struct buffer *out, const struct trace_field *field, const char *parameter,
		      const char *namer)
{
	text_format(out, "        \"%s\": ", field->name);
	if (namer)
		text_format(out, "%s(event_name, \"%s\", %s) or %s,\n", namer, field->name,
			    parameter, parameter);
	else if (field->kind == FIELD_POINTER)
		text_format(out, "f\"{%s:#x}\",\n", parameter);
	else
		text_format(out, "%s,\n", parameter);
}

static void put_tracepoint_handler(struct buffer *out, const char *name, const char *parameters,
				   const char *fields)
{
	text_format(out,
		    "\n\ndef %s(\n        event_name, context, common_cpu, common_secs, "
		    "common_nsecs, common_pid, common_comm,\n%s):\n"
		    "    show(event_name, common_secs, common_nsecs, common_pid, common_comm, "
		    "common_callchain, {\n%s    })\n",
		    name, parameters, fields);
}

static void put_stat_handler(struct buffer *out, const char *name)
{
	text_format(out,
		    "\n\ndef %s(cpu, thread, time, value, enabled, running):\n"
		    "    print(f\"%s cpu={cpu} thread={thread} value={value}\")\n",
		    name, name);
}

const struct starter_language python_starter = {
	.head = script_head,
	.sample_handler = sample_handler,
	.interval_handler = interval_handler,
	.tail = script_tail,
	.reserved = reserved,
	.sigil = "",
	.put_field = put_field,
	.put_tracepoint_handler = put_tracepoint_handler,
	.put_stat_handler = put_stat_handler,
};
