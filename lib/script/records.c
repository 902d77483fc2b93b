/* Calls the handlers of the records that are not samples. */
#include "script/script.h"

#include "script/export/export.h"
#include "script/handler_names.h"
#include "stream/sideband.h"

#define STAT_CONFIG_AGGREGATION 0
#define STAT_CONFIG_SCALE 2
#define AGGREGATION_GLOBAL 1
#define AUXTRACE_MESSAGE_SIZE 64
#define HOST_MACHINE (-1)
/* perf 6.0 added a guest's pid and CPU to some handlers. Older scripts lack these parameters. */
#define GUEST_ARGUMENTS 2

static void handle_switch(struct script *script, const struct step *step)
{
	struct switch_record change;

	(void)switch_parse(&step->record, &change);

	const struct argument arguments[] = {
		unsigned_argument(step->sample.time),
		signed_argument(step->sample.cpu),
		signed_argument(step->sample.pid),
		signed_argument(step->sample.tid),
		signed_argument(change.other_pid),
		signed_argument(change.other_tid),
		signed_argument(HOST_MACHINE),
		{ARGUMENT_BOOL, .number = change.out},
		{ARGUMENT_BOOL, .number = change.out && change.preempted},
		signed_argument(0),
		signed_argument(-1),
	};

	script_call(script, "context_switch", arguments, ARRAY_SIZE(arguments), GUEST_ARGUMENTS);
}

static void handle_throttle(struct script *script, const struct step *step, const char *name)
{
	struct throttle_record throttle;

	if (!throttle_parse(&step->record, &throttle))
		return;

	const struct argument arguments[] = {
		unsigned_argument(throttle.time),      unsigned_argument(throttle.id),
		unsigned_argument(throttle.stream_id), signed_argument(step->sample.cpu),
		signed_argument(step->sample.pid),     signed_argument(step->sample.tid),
	};

	script_call(script, name, arguments, ARRAY_SIZE(arguments), 0);
}

static void handle_auxtrace_error(struct script *script, const struct record *record)
{
	struct cursor body = record_body(record);
	uint32_t kind = cursor_u32(&body), code = cursor_u32(&body), cpu = cursor_u32(&body);
	uint32_t pid = cursor_u32(&body), tid = cursor_u32(&body), layout = cursor_u32(&body);
	uint64_t ip = cursor_u64(&body), time = layout >= 1 ? cursor_u64(&body) : 0;
	struct span message =
		cursor_text(&body, min_u64(cursor_left(&body), AUXTRACE_MESSAGE_SIZE));
	uint32_t guest_pid = layout >= 2 ? cursor_u32(&body) : 0;
	uint32_t guest_cpu = layout >= 2 ? cursor_u32(&body) : 0;
	const struct argument arguments[] = {
		unsigned_argument(kind),
		unsigned_argument(code),
		signed_argument((int32_t)cpu),
		signed_argument((int32_t)pid),
		signed_argument((int32_t)tid),
		unsigned_argument(ip),
		unsigned_argument(time),
		{ARGUMENT_TEXT, .bytes = message},
		unsigned_argument(record_cpumode(record)),
		signed_argument((int32_t)guest_pid),
		signed_argument((int32_t)guest_cpu),
	};

	script_call(script, "auxtrace_error", arguments, ARRAY_SIZE(arguments), GUEST_ARGUMENTS);
}

static void read_stat_config(struct script *script, const struct record *record)
{
	struct cursor body = record_body(record);

	for (uint64_t count = cursor_u64(&body); count; count--) {
		uint64_t tag = cursor_u64(&body), value = cursor_u64(&body);

		if (body.failed)
			return;
		if (tag == STAT_CONFIG_AGGREGATION)
			script->stat_unaggregated = value != AGGREGATION_GLOBAL;
		else if (tag == STAT_CONFIG_SCALE)
			script->stat_unscaled = !value;
	}
}

/* perf's name replaces only colons, so for task-clock it is no identifier. Either name will do. */
static const char *stat_handler_name(struct script *script, const struct event *event)
{
	struct buffer text = {0};

	buffer_put_string(&text, "stat__");
	for (const char *at = event->name; *at; at++)
		buffer_put_byte(&text, *at == ':' ? '_' : *at);

	const char *name = script_keep(script, buffer_span(&text));

	if (!script->engine->find(script, name)) {
		text.size = 0;
		put_stat_handler_name(&text, event);
		name = script_keep(script, buffer_span(&text));
	}
	buffer_free(&text);
	return name;
}

/* Adds up the readings of one event, which start at `*index`, and moves the index past them. */
static struct stat_reading sum_of_event(const struct stat_rounds *stat, size_t *index, bool scale)
{
	const struct stat_reading *round = stat->round.items;
	struct stat_reading sum = {.event = round[*index].event, .cpu = -1, .tid = -1};

	for (; *index < stat->round.count && round[*index].event == sum.event; ++*index) {
		sum.value += round[*index].value;
		sum.time_enabled += round[*index].time_enabled;
		sum.time_running += round[*index].time_running;
	}
	if (scale)
		sum.value = stat_reading_scaled(&sum);
	return sum;
}

static void handle_stat_round(struct script *script)
{
	const struct stat_rounds *stat = &script->session->stat;
	const struct argument time = unsigned_argument(stat->time);

	for (size_t i = 0; i < stat->round.count && !script->ended;) {
		struct stat_reading reading =
			script->stat_unaggregated ? stat->round.items[i++]
						  : sum_of_event(stat, &i, !script->stat_unscaled);
		const struct argument arguments[] = {
			signed_argument(reading.cpu),
			signed_argument(reading.tid),
			time,
			unsigned_argument(reading.value),
			unsigned_argument(reading.time_enabled),
			unsigned_argument(reading.time_running),
		};

		script_call(script, stat_handler_name(script, reading.event), arguments,
			    ARRAY_SIZE(arguments), 0);
	}
	script_call(script, "stat__interval", &time, 1, 0);
}

void script_handle_record(struct script *script, const struct step *step)
{
	uint32_t type = step->record.type;

	if (script->export)
		export_record(script->export, step);
	if ((type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) && !script->export)
		handle_switch(script, step);
	else if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE)
		handle_throttle(script, step,
				type == PERF_RECORD_THROTTLE ? "throttle" : "unthrottle");
	else if (type == RECORD_AUXTRACE_ERROR)
		handle_auxtrace_error(script, &step->record);
	else if (type == RECORD_STAT_CONFIG)
		read_stat_config(script, &step->record);
	else if (type == RECORD_STAT_ROUND)
		handle_stat_round(script);
}
