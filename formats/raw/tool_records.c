#include <inttypes.h>

#include "base/text.h"
#include "formats/raw/dump.h"
#include "formats/text/describe.h"
#include "stream/attr_text.h"
#include "stream/feature.h"

#define BPF_NAME_SIZE 512
#define BPF_KEY_SIZE 64
#define BPF_VALUE_SIZE 256

/*
 * Dumps the integers that `layout` lists, as in "i:cpu l:time". The letters h, i and l stand for
 * 16, 32 and 64 bits, and x for 64 in hexadecimal. A letter without a name skips a field.
 */
static void dump_fields(struct cursor *body, const char *layout, struct buffer *out)
{
	for (size_t length; *layout; layout += length + (layout[length] == ' ')) {
		uint64_t value = *layout == 'h'   ? cursor_u16(body)
				 : *layout == 'i' ? (uint64_t)(int32_t)cursor_u32(body)
						  : cursor_u64(body);

		length = strcspn(layout, " ");
		if (length == 1 || body->failed)
			continue;
		text_format(out, " %.*s: ", (int)length - 2, layout + 2);
		if (*layout == 'x')
			text_format(out, "%#" PRIx64, value);
		else
			text_signed(out, (int64_t)value, 0);
	}
}

static void dump_table(struct cursor *body, const char *layout, struct buffer *out)
{
	uint64_t count = cursor_u64(body);

	text_format(out, " nr: %" PRIu64, count);
	for (; count && cursor_left(body); count--) {
		buffer_put_string(out, "\n ...");
		dump_fields(body, layout, out);
	}
}

static void dump_text(struct cursor *body, const char *label, size_t size, struct buffer *out)
{
	buffer_put_string(out, label);
	text_escaped(out, cursor_text(body, min_u64(size, cursor_left(body))));
}

static void dump_attr(const struct record *record, struct buffer *out)
{
	struct event event = {0};
	struct cursor ids;

	if (!attr_parse(record, &event.attr_bytes, &ids))
		return;
	buffer_put_string(out, ", id = {");
	while (cursor_left(&ids) >= sizeof(uint64_t)) {
		text_format(out, " %" PRIu64, cursor_u64(&ids));
		buffer_put_string(out, cursor_left(&ids) ? "," : "");
	}
	buffer_put_string(out, " }");
	attr_describe(event.attr_bytes, out);
}

static void dump_build_id(const struct record *record, struct buffer *out)
{
	struct build_id_record entry;
	char id[BUILD_ID_TEXT_SIZE];

	if (!build_id_parse(record, &entry))
		return;
	text_format(out, " pid: %d cpumode: %u %s ", entry.pid, entry.cpumode,
		    build_id_text(&entry.id, id));
	text_escaped(out, span_of_string(entry.path));
}

static void dump_auxtrace_info(struct cursor *body, struct buffer *out)
{
	dump_fields(body, "i:type i", out);
	while (cursor_left(body) >= sizeof(uint64_t))
		dump_fields(body, "x:word", out);
}

static void dump_auxtrace_error(struct cursor *body, struct buffer *out)
{
	dump_fields(body, "i:type i:code i:cpu i:pid i:tid", out);
	dump_fields(body, cursor_u32(body) ? "x:ip l:time" : "x:ip", out);
	dump_text(body, " message: ", 64, out);
	dump_fields(body, "i:machine_pid i:vcpu", out);
}

static void dump_thread_map(struct cursor body, struct buffer *out)
{
	thread_map map = {0};

	(void)thread_map_parse(body, &map); /* of a short record, show what there is */
	text_format(out, " nr: %zu thread%s:", map.count, map.count == 1 ? "" : "s");
	for (size_t i = 0; i < map.count; i++)
		text_format(out, "%s %d", i ? "," : "", map.items[i].tid);
	vector_free(&map);
}

/* As in perf, a list is printed CPU by CPU, and the other types as ranges. */
static void dump_cpu_map(struct cursor body, struct buffer *out)
{
	struct cpu_map map = {0};

	(void)cpu_map_parse(body, &map);
	buffer_put_string(out, ": ");
	for (size_t first = 0, last = 0; first < map.cpus.count; first = ++last) {
		const int32_t *cpus = map.cpus.items;
		bool may_join = map.type != CPU_MAP_LIST && cpus[first] != -1;

		while (may_join && last + 1 < map.cpus.count && cpus[last + 1] == cpus[last] + 1)
			last++;
		text_format(out, "%s%d", first ? "," : "", cpus[first]);
		if (last > first || (may_join && map.type == CPU_MAP_RANGE))
			text_format(out, "-%d", cpus[last]);
	}
	vector_free(&map.cpus);
}

static void dump_event_update(struct cursor *body, struct buffer *out)
{
	uint64_t kind = cursor_u64(body), bits;
	double scale;

	text_format(out, "\n... id:    %" PRIu64 "\n... ", cursor_u64(body));
	switch (kind) {
	case UPDATE_UNIT:
		dump_text(body, "unit:  ", SIZE_MAX, out);
		break;
	case UPDATE_NAME:
		dump_text(body, "name:  ", SIZE_MAX, out);
		break;
	case UPDATE_SCALE:
		bits = cursor_u64(body);
		memcpy(&scale, &bits, sizeof(scale));
		text_format(out, "scale: %g", scale);
		break;
	case UPDATE_CPUS:
		buffer_put_string(out, "cpus");
		dump_cpu_map(*body, out);
		break;
	case NOTE_SYMBOLS:
		text_format(out, "embedded names: %zu bytes", cursor_left(body));
		break;
	default:
		text_format(out, "kind:  %#" PRIx64, kind);
	}
}

static void dump_bpf_metadata(struct cursor *body, struct buffer *out)
{
	dump_text(body, " program: ", BPF_NAME_SIZE, out);
	for (uint64_t count = cursor_u64(body); count && cursor_left(body); count--) {
		dump_text(body, "\n ... ", BPF_KEY_SIZE, out);
		dump_text(body, " = ", BPF_VALUE_SIZE, out);
	}
}

static void dump_feature(const struct stream_header *header, const struct record *record,
			 struct buffer *out)
{
	struct span contents;
	uint64_t id;

	if (!feature_parse(record, &id, &contents))
		return;
	text_format(out, " %" PRIu64 " %s\n", id, feature_name(id) ? feature_name(id) : "unknown");
	if (contents.size)
		describe_feature(header, id, contents, true, out);
	out->size--; /* the caller ends the last line */
}

static const char *const fixed_layouts[] = {
	[RECORD_TRACING_DATA] = "i:size",
	[RECORD_AUXTRACE] = "x:size x:offset x:ref i:idx i:tid i:cpu",
	[RECORD_STAT] = "l:id i:cpu i:thread l:value l:enabled l:running",
	[RECORD_STAT_ROUND] = "l:final l:time",
	[RECORD_TIME_CONV] = "l:shift l:mult l:zero l:cycles x:mask",
	[RECORD_SCHEDSTAT_CPU] = "l:time i:cpu h:version",
	[RECORD_SCHEDSTAT_DOMAIN] = "l:time i:cpu h:version h:domain",
};

void raw_dump_tool_record(const struct stream_header *header, const struct record *record,
			  struct buffer *out)
{
	struct cursor body = record_body(record);

	switch (record->type) {
	case RECORD_ATTR:
		dump_attr(record, out);
		break;
	case RECORD_EVENT_TYPE:
		dump_fields(&body, "x:config", out);
		dump_text(&body, " name: ", SIZE_MAX, out);
		break;
	case RECORD_BUILD_ID:
		dump_build_id(record, out);
		break;
	case RECORD_ID_INDEX:
		dump_table(&body, "l:id l:idx l:cpu l:tid", out);
		break;
	case RECORD_AUXTRACE_INFO:
		dump_auxtrace_info(&body, out);
		break;
	case RECORD_AUXTRACE_ERROR:
		dump_auxtrace_error(&body, out);
		break;
	case RECORD_THREAD_MAP:
		dump_thread_map(body, out);
		break;
	case RECORD_CPU_MAP:
		dump_cpu_map(body, out);
		break;
	case RECORD_STAT_CONFIG:
		dump_table(&body, "l:tag l:value", out);
		break;
	case RECORD_EVENT_UPDATE:
		dump_event_update(&body, out);
		break;
	case RECORD_FEATURE:
		dump_feature(header, record, out);
		break;
	case RECORD_BPF_METADATA:
		dump_bpf_metadata(&body, out);
		break;
	default:
		if (record->type < ARRAY_SIZE(fixed_layouts) && fixed_layouts[record->type])
			dump_fields(&body, fixed_layouts[record->type], out);
	}
	buffer_put_byte(out, '\n');
}
