/* The handlers of records other than samples. */
#include "script/python/private.h"

#define STAT_CONFIG_AGGREGATION 0
#define STAT_CONFIG_SCALE 2
#define AGGREGATION_GLOBAL 1
#define AUXTRACE_MESSAGE_SIZE 64
#define HOST_MACHINE (-1)

typedef unsigned long long wide; /* Py_BuildValue's K */

static void handle_switch(struct script *script, const struct step *step)
{
	PyObject *handler = handler_find(script, KEY("context_switch"));
	const struct sample *where = &step->sample;
	struct cursor body = record_body(&step->record);
	bool names_other = step->record.type == PERF_RECORD_SWITCH_CPU_WIDE;
	int32_t other_pid = names_other ? (int32_t)cursor_u32(&body) : -1;
	int32_t other_tid = names_other ? (int32_t)cursor_u32(&body) : -1;
	bool out = step->record.misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool preempted = out && step->record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

	if (!handler)
		return;
	/* The last two, a guest's pid and CPU, came with perf 6.0; older scripts lack them. */
	script_check(script,
		     PyObject_CallFunction(
			     handler, handler_takes_only(handler, 9) ? "KiiiiiiOO" : "KiiiiiiOOii",
			     (wide)where->time, where->cpu, where->pid, where->tid, other_pid,
			     other_tid, HOST_MACHINE, out ? Py_True : Py_False,
			     preempted ? Py_True : Py_False, 0, -1));
}

static void handle_throttle(struct script *script, const struct step *step, PyObject *name)
{
	PyObject *handler = handler_find(script, name);
	struct throttle_record throttle;

	if (handler && throttle_parse(&step->record, &throttle))
		script_check(script, PyObject_CallFunction(
					     handler, "KKKiii", (wide)throttle.time,
					     (wide)throttle.id, (wide)throttle.stream_id,
					     step->sample.cpu, step->sample.pid, step->sample.tid));
}

static void handle_auxtrace_error(struct script *script, const struct record *record)
{
	PyObject *handler = handler_find(script, KEY("auxtrace_error"));
	struct cursor body = record_body(record);
	uint32_t kind = cursor_u32(&body), code = cursor_u32(&body), cpu = cursor_u32(&body);
	uint32_t pid = cursor_u32(&body), tid = cursor_u32(&body), layout = cursor_u32(&body);
	wide ip = cursor_u64(&body), time = layout >= 1 ? cursor_u64(&body) : 0;
	struct span message =
		cursor_text(&body, min_u64(cursor_left(&body), AUXTRACE_MESSAGE_SIZE));
	uint32_t guest_pid = layout >= 2 ? cursor_u32(&body) : 0;
	uint32_t guest_cpu = layout >= 2 ? cursor_u32(&body) : 0;

	if (handler)
		script_check(script,
			     PyObject_CallFunction(handler,
						   handler_takes_only(handler, 9) ? "IIiiiKKNI"
										  : "IIiiiKKNIii",
						   kind, code, cpu, pid, tid, ip, time,
						   text_value(script, message),
						   record_cpumode(record), guest_pid, guest_cpu));
}

static void read_stat_config(struct script *script, const struct record *record)
{
	struct cursor body = record_body(record);

	for (uint64_t count = cursor_u64(&body); count; count--) {
		uint64_t tag = cursor_u64(&body), value = cursor_u64(&body);

		if (body.failed)
			return;
		if (tag == STAT_CONFIG_AGGREGATION)
			script->counts_apart = value != AGGREGATION_GLOBAL;
		else if (tag == STAT_CONFIG_SCALE)
			script->counts_unscaled = !value;
	}
}

/* perf replaces only colons, so its name for task-clock cannot be written with `def`. */
static PyObject *find_count_handler(struct script *script, const struct event *event)
{
	char *exact = string_format("stat__%s", event->name);
	struct buffer plain = {0};

	for (char *colon = exact; (colon = strchr(colon, ':'));)
		*colon = '_';
	name_put_count_handler(&plain, event);

	PyObject *exact_name = text_value(script, span_of_string(exact));
	PyObject *plain_name = text_value(script, buffer_span(&plain));
	PyObject *handler = handler_find(script, exact_name);

	if (!handler)
		handler = handler_find(script, plain_name);
	Py_DECREF(exact_name);
	Py_DECREF(plain_name);
	buffer_free(&plain);
	free(exact);
	return handler;
}

/* The sum of the readings of one event from `*index` on, which it moves past them. */
static struct stat_reading sum_of_event(const struct script *script, size_t *index)
{
	const struct stat_reading *round = script->counts.round.items;
	struct stat_reading sum = {.event = round[*index].event, .cpu = -1, .tid = -1};

	for (; *index < script->counts.round.count && round[*index].event == sum.event; ++*index) {
		sum.value += round[*index].value;
		sum.time_enabled += round[*index].time_enabled;
		sum.time_running += round[*index].time_running;
	}
	if (!script->counts_unscaled)
		sum.value = stat_reading_scaled(&sum);
	return sum;
}

static void handle_round(struct script *script)
{
	wide time = script->counts.time;
	PyObject *handler;

	for (size_t i = 0; i < script->counts.round.count && !script->ended;) {
		struct stat_reading count = script->counts_apart ? script->counts.round.items[i++]
								 : sum_of_event(script, &i);

		if ((handler = find_count_handler(script, count.event)))
			script_check(script, PyObject_CallFunction(
						     handler, "iiKKKK", count.cpu, count.tid, time,
						     (wide)count.value, (wide)count.time_enabled,
						     (wide)count.time_running));
	}
	if (!script->ended && (handler = handler_find(script, KEY("stat__interval"))))
		script_check(script, PyObject_CallFunction(handler, "K", time));
}

void handle_record(struct script *script, const struct step *step)
{
	switch (step->record.type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		handle_switch(script, step);
		break;
	case PERF_RECORD_THROTTLE:
		handle_throttle(script, step, KEY("throttle"));
		break;
	case PERF_RECORD_UNTHROTTLE:
		handle_throttle(script, step, KEY("unthrottle"));
		break;
	case RECORD_AUXTRACE_ERROR:
		handle_auxtrace_error(script, &step->record);
		break;
	case RECORD_STAT_CONFIG:
		read_stat_config(script, &step->record);
		break;
	default:
		break;
	}
	if (stat_rounds_apply(&script->counts, script->session->header, &step->record))
		handle_round(script);
}
