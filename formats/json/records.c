#include "formats/json/records.h"

#include <ctype.h>
#include <math.h>
#include <sys/mman.h>

#include "auxtrace/info.h"
#include "base/json.h"
#include "stream/feature.h"

/* The record that is being written. */
struct record_input {
	const struct stream_header *header;
	const struct step *step;
	const struct record *record;
	struct cursor body;
};

static void put_task(struct buffer *out, int32_t pid, int32_t tid)
{
	json_signed(out, "pid", pid);
	json_signed(out, "tid", tid);
}

/* For records whose thread is only in their sample_id trailer. */
static void put_trailer_task(struct buffer *out, struct record_input *input)
{
	const struct sample *trailer = &input->step->sample;

	if (trailer->tid == -1)
		return;
	json_string(out, "comm", input->step->thread->comm);
	put_task(out, trailer->pid, trailer->tid);
}

static void put_event_of_id(struct buffer *out, const struct record_input *input, uint64_t id)
{
	const struct event *event = id ? header_event_by_id(input->header, id) : NULL;

	if (!event)
		event = input->record->event;
	if (event)
		json_string(out, "event", event->name);
}

static void put_build_id_member(struct buffer *out, const struct build_id *id)
{
	if (id->size)
		json_hex_bytes(out, "build_id", span_of(id->bytes, id->size));
}

static void put_mmap(struct buffer *out, struct record_input *input)
{
	struct mmap_record map;

	if (!mmap_parse(input->record, &map))
		return;

	const char protection[] = {map.protection & PROT_READ ? 'r' : '-',
				   map.protection & PROT_WRITE ? 'w' : '-',
				   map.protection & PROT_EXEC ? 'x' : '-', '\0'};

	put_task(out, map.pid, map.tid);
	json_address(out, "start", map.start);
	json_address(out, "length", map.length);
	json_address(out, "offset", map.offset);
	json_string(out, "protection", protection);
	json_string(out, "dso", map.path);
	put_build_id_member(out, &map.build_id);
}

static void put_comm(struct buffer *out, struct record_input *input)
{
	struct comm_record comm;

	if (!comm_parse(input->record, &comm))
		return;
	json_string(out, "comm", comm.name);
	put_task(out, comm.pid, comm.tid);
	json_bool(out, "exec", comm.exec);
}

static void put_fork_or_exit(struct buffer *out, struct record_input *input)
{
	struct task_record task;

	if (!task_parse(input->record, &task))
		return;
	put_task(out, task.pid, task.tid);
	json_signed(out, "ppid", task.parent_pid);
	json_signed(out, "ptid", task.parent_tid);
}

static void put_throttle(struct buffer *out, struct record_input *input)
{
	struct throttle_record throttle;

	if (!throttle_parse(input->record, &throttle))
		return;
	if (!record_time(input->record))
		json_unsigned(out, "time", throttle.time);
	put_event_of_id(out, input, throttle.id);
	put_trailer_task(out, input);
	json_unsigned(out, "id", throttle.id);
	json_unsigned(out, "stream_id", throttle.stream_id);
}

static void put_lost(struct buffer *out, struct record_input *input)
{
	struct lost_record lost;

	if (!lost_parse(input->record, &lost))
		return;
	put_event_of_id(out, input, lost.id);
	json_unsigned(out, "count", lost.count);
	if (record_is_lost_side_band(input->record))
		json_string(out, "cause", "side_band");
	else if (input->record->type == PERF_RECORD_LOST)
		json_string(out, "cause", "ring");
	else if (input->record->misc & MISC_LOST_SAMPLES_BPF)
		json_string(out, "cause", "filter");
	else if (record_time(input->record))
		json_string(out, "cause", "hardware");
}

static void put_switch(struct buffer *out, struct record_input *input)
{
	struct switch_record change;

	if (!switch_parse(input->record, &change))
		return;
	put_trailer_task(out, input);
	json_bool(out, "out", change.out);
	json_bool(out, "preempted", change.preempted);
	if (input->record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		json_signed(out, "other_pid", change.other_pid);
		json_signed(out, "other_tid", change.other_tid);
	}
}

static void put_body_task(struct buffer *out, struct record_input *input)
{
	int32_t pid = (int32_t)cursor_u32(&input->body);

	put_task(out, pid, (int32_t)cursor_u32(&input->body));
}

static void put_read(struct buffer *out, struct record_input *input)
{
	put_body_task(out, input);

	struct read_values values =
		read_values_parse(&input->body, input->record->event->attr.read_format);

	json_key(out, "values");
	buffer_put_byte(out, '[');
	for (size_t i = 0; !input->body.failed && i < values.count; i++) {
		struct read_value value = read_values_at(&values, i);

		buffer_put_string(out, "{\"value\":");
		text_decimal(out, value.value, 0);
		put_event_of_id(out, input, value.id);
		buffer_put_string(out, "},");
	}
	json_close(out, ']');
}

static void put_namespaces(struct buffer *out, struct record_input *input)
{
	put_body_task(out, input);

	uint64_t count = min_u64(cursor_u64(&input->body), NR_NAMESPACES);

	json_key(out, "inodes");
	buffer_put_byte(out, '{');
	for (size_t i = 0; i < count; i++) {
		cursor_skip(&input->body, sizeof(uint64_t));
		text_format(out, "\"%s\":", namespace_names[i]);
		text_decimal(out, cursor_u64(&input->body), 0);
		buffer_put_byte(out, ',');
	}
	json_close(out, '}');
}

static void put_ksymbol(struct buffer *out, struct record_input *input)
{
	struct ksymbol_record ksymbol;

	if (!ksymbol_parse(input->record, &ksymbol))
		return;
	json_string(out, "symbol", ksymbol.name);
	json_address(out, "start", ksymbol.address);
	json_address(out, "length", ksymbol.length);
	json_bool(out, "removed", ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static void put_cgroup(struct buffer *out, struct record_input *input)
{
	json_unsigned(out, "cgroup", cursor_u64(&input->body));
	json_string(out, "path", cursor_string(&input->body));
}

static void put_labels(struct buffer *out, struct record_input *input)
{
	labels_put_json(out, &input->header->labels);
}

static void put_aux(struct buffer *out, struct record_input *input)
{
	struct aux_record aux;

	if (!aux_parse(input->record, &aux))
		return;
	put_trailer_task(out, input);
	json_address(out, "offset", aux.offset);
	json_address(out, "length", aux.size);
	json_bool(out, "truncated", aux.flags & PERF_AUX_FLAG_TRUNCATED);
}

static void put_build_id(struct buffer *out, struct record_input *input)
{
	struct build_id_record entry;

	if (!build_id_parse(input->record, &entry))
		return;
	json_string(out, "dso", entry.path);
	put_build_id_member(out, &entry.id);
}

static void put_feature(struct buffer *out, struct record_input *input)
{
	static const char *const texts[] = {
		[FEATURE_HOSTNAME] = "hostname", [FEATURE_OSRELEASE] = "os_release",
		[FEATURE_VERSION] = "version",   [FEATURE_ARCH] = "arch",
		[FEATURE_CPUDESC] = "cpu_name",  [FEATURE_CPUID] = "cpu_id",
		[FEATURE_BOOT_ID] = "boot_id",
	};
	struct span contents;
	uint64_t id;

	if (!feature_parse(input->record, &id, &contents))
		return;
	json_unsigned(out, "feature", id);
	if (id < ARRAY_SIZE(texts) && texts[id]) {
		struct cursor cursor = cursor_over(contents);

		json_key(out, texts[id]);
		text_json(out, feature_read_string(&cursor));
	}
}

static void put_size(struct buffer *out, struct record_input *input)
{
	json_unsigned(out, "record", input->record->type);
	json_unsigned(out, "size", input->record->size + input->record->payload.size);
}

static void put_trace_error(struct buffer *out, struct record_input *input)
{
	struct auxtrace_error error;

	put_size(out, input);
	if (!auxtrace_error_parse(input->record, &error))
		return;
	json_unsigned(out, "time", error.time);
	json_signed(out, "cpu", error.cpu);
	json_signed(out, "pid", error.pid);
	json_signed(out, "tid", error.tid);
	json_address(out, "ip", error.ip);
	json_unsigned(out, "code", error.code);
	buffer_put_string(out, ",\"message\":");
	text_json(out, error.message);
}

static const struct record_kind {
	const char *type;
	void (*put)(struct buffer *out, struct record_input *input);
} kinds[] = {
	[PERF_RECORD_MMAP] = {"mmap", put_mmap},
	[PERF_RECORD_MMAP2] = {"mmap", put_mmap},
	[PERF_RECORD_COMM] = {"comm", put_comm},
	[PERF_RECORD_FORK] = {"fork", put_fork_or_exit},
	[PERF_RECORD_EXIT] = {"exit", put_fork_or_exit},
	[PERF_RECORD_THROTTLE] = {"throttle", put_throttle},
	[PERF_RECORD_UNTHROTTLE] = {"unthrottle", put_throttle},
	[PERF_RECORD_LOST] = {"lost", put_lost},
	[PERF_RECORD_LOST_SAMPLES] = {"lost", put_lost},
	[PERF_RECORD_SWITCH] = {"switch", put_switch},
	[PERF_RECORD_SWITCH_CPU_WIDE] = {"switch", put_switch},
	[PERF_RECORD_READ] = {"read", put_read},
	[PERF_RECORD_NAMESPACES] = {"namespaces", put_namespaces},
	[PERF_RECORD_KSYMBOL] = {"ksymbol", put_ksymbol},
	[PERF_RECORD_CGROUP] = {"cgroup", put_cgroup},
	[PERF_RECORD_AUX] = {"aux", put_aux},
	[RECORD_BUILD_ID] = {"build_id", put_build_id},
	[RECORD_AUXTRACE_ERROR] = {"auxtrace_error", put_trace_error},
	[RECORD_FEATURE] = {"feature", put_feature},
};

/* These say nothing about the run, except STAT and clock notes, which show in other objects. */
static bool is_left_out(const struct record *record)
{
	struct span note;

	return record->type == RECORD_FINISHED_ROUND || record->type == RECORD_STAT ||
	       record_note(record, NOTE_CLOCK, &note) || record_note(record, NOTE_SYMBOLS, &note);
}

static void put_type(struct buffer *out, const struct record *record, const char *type)
{
	if (record_is_lost_total(record))
		type = "lost_total";
	if (!type)
		type = record_type_name(record->type);
	buffer_put_string(out, "{\"type\":\"");
	for (const char *at = type ? type : "unknown"; *at; at++)
		buffer_put_byte(out, (uint8_t)tolower((unsigned char)*at));
	buffer_put_byte(out, '"');
}

void json_put_record(struct buffer *out, const struct stream_header *header,
		     const struct step *step)
{
	const struct record *record = &step->record;
	struct record_input input = {header, step, record, record_body(record)};
	struct record_kind kind = {NULL, put_size};
	struct span note;

	if (is_left_out(record))
		return;
	if (record->type < ARRAY_SIZE(kinds) && kinds[record->type].type)
		kind = kinds[record->type];
	if (record_note(record, NOTE_LABELS, &note))
		kind = (struct record_kind){"labels", put_labels};
	put_type(out, record, kind.type);
	if (record_time(record)) {
		json_unsigned(out, "time", record_time(record));
		if (step->sample.cpu != -1)
			json_signed(out, "cpu", step->sample.cpu);
	}
	kind.put(out, &input);
	buffer_put_string(out, "}\n");
}

void json_put_time_of_day(struct buffer *out, const clock_references *clock, uint64_t time)
{
	uint64_t time_of_day;

	if (clock_time_of_day(clock, time, &time_of_day))
		json_unsigned(out, "time_of_day", time_of_day);
}

void json_put_reading(struct buffer *out, const struct stream_header *header,
		      const struct stat_reading *reading, uint64_t time)
{
	const struct event *event = reading->event;

	buffer_put_string(out, "{\"type\":\"stat\"");
	json_string(out, "event", event->name);
	json_unsigned(out, "time", time);
	json_put_time_of_day(out, &header->clocks[ROUND_CLOCK], time);
	if (reading->cpu != -1)
		json_signed(out, "cpu", reading->cpu);
	if (reading->tid != -1)
		json_signed(out, "tid", reading->tid);
	json_unsigned(out, "value", reading->value);
	json_unsigned(out, "enabled", reading->time_enabled);
	json_unsigned(out, "running", reading->time_running);
	json_unsigned(out, "scaled", stat_reading_scaled(reading));
	if (event->unit && *event->unit && isfinite(event->scale)) {
		json_string(out, "unit", event->unit);
		text_format(out, ",\"unit_scale\":%.15g", event->scale);
	}
	buffer_put_string(out, "}\n");
}
