#include "formats/json/records.h"

#include <ctype.h>
#include <math.h>
#include <sys/mman.h>

#include "base/json.h"
#include "report/meaning.h"
#include "stream/feature.h"

/* What a writer of a record's own members works on. */
struct source {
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

/* For the records that say whose they are only in their trailer. */
static void put_trailer_task(struct buffer *out, struct source *source)
{
	const struct sample *trailer = &source->step->sample;

	if (trailer->tid == -1)
		return;
	json_string(out, "comm", source->step->thread->comm);
	put_task(out, trailer->pid, trailer->tid);
}

static void put_event_of_id(struct buffer *out, const struct source *source, uint64_t id)
{
	const struct event *event = id ? header_event_by_id(source->header, id) : NULL;

	if (!event)
		event = source->record->event;
	if (event)
		json_string(out, "event", event->name);
}

static void put_build_id_member(struct buffer *out, const struct build_id *id)
{
	if (id->size)
		json_hex_bytes(out, "build_id", span_of(id->bytes, id->size));
}

static void put_mmap(struct buffer *out, struct source *source)
{
	struct mmap_record map;

	if (!mmap_parse(source->record, &map))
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

static void put_comm(struct buffer *out, struct source *source)
{
	struct comm_record comm;

	if (!comm_parse(source->record, &comm))
		return;
	json_string(out, "comm", comm.name);
	put_task(out, comm.pid, comm.tid);
	json_bool(out, "exec", comm.exec);
}

static void put_fork_or_exit(struct buffer *out, struct source *source)
{
	struct task_record task;

	if (!task_parse(source->record, &task))
		return;
	put_task(out, task.pid, task.tid);
	json_signed(out, "ppid", task.parent_pid);
	json_signed(out, "ptid", task.parent_tid);
}

static void put_throttle(struct buffer *out, struct source *source)
{
	struct throttle_record throttle;

	if (!throttle_parse(source->record, &throttle))
		return;
	if (!record_time(source->record))
		json_unsigned(out, "time", throttle.time);
	put_event_of_id(out, source, throttle.id);
	put_trailer_task(out, source);
	json_unsigned(out, "id", throttle.id);
	json_unsigned(out, "stream_id", throttle.stream_id);
}

static void put_lost(struct buffer *out, struct source *source)
{
	struct lost_record lost;

	if (!lost_parse(source->record, &lost))
		return;
	put_event_of_id(out, source, lost.id);
	json_unsigned(out, "count", lost.count);
	if (source->record->type == PERF_RECORD_LOST)
		json_string(out, "cause", "ring");
	else if (source->record->misc & MISC_LOST_SAMPLES_BPF)
		json_string(out, "cause", "filter");
	else if (record_time(source->record))
		json_string(out, "cause", "hardware");
}

static void put_switch(struct buffer *out, struct source *source)
{
	put_trailer_task(out, source);
	json_bool(out, "out", source->record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	json_bool(out, "preempted", source->record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	if (source->record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		json_signed(out, "other_pid", (int32_t)cursor_u32(&source->body));
		json_signed(out, "other_tid", (int32_t)cursor_u32(&source->body));
	}
}

static void put_body_task(struct buffer *out, struct source *source)
{
	int32_t pid = (int32_t)cursor_u32(&source->body);

	put_task(out, pid, (int32_t)cursor_u32(&source->body));
}

static void put_read(struct buffer *out, struct source *source)
{
	put_body_task(out, source);

	struct read_values values =
		read_values_parse(&source->body, source->record->event->attr.read_format);

	json_key(out, "values");
	buffer_put_byte(out, '[');
	for (size_t i = 0; !source->body.failed && i < values.count; i++) {
		struct read_value value = read_values_at(&values, i);

		buffer_put_string(out, "{\"value\":");
		text_decimal(out, value.value, 0);
		put_event_of_id(out, source, value.id);
		buffer_put_string(out, "},");
	}
	json_close(out, ']');
}

static void put_namespaces(struct buffer *out, struct source *source)
{
	static const char *const kinds[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};

	put_body_task(out, source);

	uint64_t count = min_u64(cursor_u64(&source->body), ARRAY_SIZE(kinds));

	json_key(out, "inodes");
	buffer_put_byte(out, '{');
	for (size_t i = 0; i < count; i++) {
		cursor_skip(&source->body, sizeof(uint64_t));
		text_format(out, "\"%s\":", kinds[i]);
		text_decimal(out, cursor_u64(&source->body), 0);
		buffer_put_byte(out, ',');
	}
	json_close(out, '}');
}

static void put_ksymbol(struct buffer *out, struct source *source)
{
	struct ksymbol_record ksymbol;

	if (!ksymbol_parse(source->record, &ksymbol))
		return;
	json_string(out, "symbol", ksymbol.name);
	json_address(out, "start", ksymbol.address);
	json_address(out, "length", ksymbol.length);
	json_bool(out, "removed", ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static void put_cgroup(struct buffer *out, struct source *source)
{
	json_unsigned(out, "cgroup", cursor_u64(&source->body));
	json_string(out, "path", cursor_string(&source->body));
}

static void put_aux(struct buffer *out, struct source *source)
{
	put_trailer_task(out, source);
	json_address(out, "offset", cursor_u64(&source->body));
	json_address(out, "length", cursor_u64(&source->body));
	json_bool(out, "truncated", cursor_u64(&source->body) & PERF_AUX_FLAG_TRUNCATED);
}

static void put_build_id(struct buffer *out, struct source *source)
{
	struct build_id_record entry;

	if (!build_id_parse(source->record, &entry))
		return;
	json_string(out, "dso", entry.path);
	put_build_id_member(out, &entry.id);
}

static void put_feature(struct buffer *out, struct source *source)
{
	static const char *const texts[] = {
		[FEATURE_HOSTNAME] = "hostname", [FEATURE_OSRELEASE] = "os_release",
		[FEATURE_VERSION] = "version",   [FEATURE_ARCH] = "arch",
		[FEATURE_CPUDESC] = "cpu_name",  [FEATURE_CPUID] = "cpu_id",
		[FEATURE_BOOT_ID] = "boot_id",
	};
	struct span contents;
	uint64_t id;

	if (!feature_parse(source->record, &id, &contents))
		return;
	json_unsigned(out, "feature", id);
	if (id < ARRAY_SIZE(texts) && texts[id]) {
		struct cursor cursor = cursor_over(contents);

		json_key(out, texts[id]);
		text_json(out, feature_read_string(&cursor));
	}
}

static void put_size(struct buffer *out, struct source *source)
{
	json_unsigned(out, "record", source->record->type);
	json_unsigned(out, "size", source->record->size + source->record->payload.size);
}

static const struct record_kind {
	const char *type;
	void (*put)(struct buffer *out, struct source *source);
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
	[RECORD_FEATURE] = {"feature", put_feature},
};

/* Round marks follow how the stream was sorted, and the others have lines of their own. */
static bool is_left_out(const struct record *record)
{
	struct span note;

	return record->type == RECORD_FINISHED_ROUND || record->type == RECORD_STAT ||
	       record_note(record, NOTE_SYMBOLS, &note);
}

static void put_type(struct buffer *out, const struct record *record, const char *type)
{
	if (record_is_closing_total(record))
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
	struct source source = {header, step, record, record_body(record)};
	struct record_kind kind = {NULL, put_size};

	if (is_left_out(record))
		return;
	if (record->type < ARRAY_SIZE(kinds) && kinds[record->type].type)
		kind = kinds[record->type];
	put_type(out, record, kind.type);
	if (record_time(record)) {
		json_unsigned(out, "time", record_time(record));
		if (step->sample.cpu != -1)
			json_signed(out, "cpu", step->sample.cpu);
	}
	kind.put(out, &source);
	buffer_put_string(out, "}\n");
}

void json_put_count(struct buffer *out, const struct stat_rounds *counts,
		    const struct stat_reading *count)
{
	const struct event *event = count->event;

	buffer_put_string(out, "{\"type\":\"stat\"");
	json_string(out, "event", event->name);
	json_unsigned(out, "time", counts->time);
	if (count->cpu != -1)
		json_signed(out, "cpu", count->cpu);
	if (count->tid != -1)
		json_signed(out, "tid", count->tid);
	json_unsigned(out, "value", count->value);
	json_unsigned(out, "enabled", count->time_enabled);
	json_unsigned(out, "running", count->time_running);
	json_unsigned(out, "scaled", stat_reading_scaled(count));
	if (event->unit && *event->unit && isfinite(event->scale)) {
		json_string(out, "unit", event->unit);
		text_format(out, ",\"unit_scale\":%.15g", event->scale);
	}
	buffer_put_string(out, "}\n");
}
