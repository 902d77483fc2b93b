#include <inttypes.h>

#include "base/text.h"
#include "formats/raw/dump.h"
#include "formats/text/describe.h"
#include "stream/feature.h"

#define THREAD_NAME_SIZE 16
#define BPF_NAME_SIZE 512
#define BPF_KEY_SIZE 64
#define BPF_VALUE_SIZE 256

enum cpu_map_form {
	CPUS_LISTED,
	CPUS_MASKED,
	CPUS_RANGE
};

/*
 * Dumps a run of integers. Each word of `layout` is a letter for the kind (h, i and l for 16, 32
 * and 64 bits, x for 64 in hexadecimal) and a name, which unused fields lack.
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

static void dump_attr(struct cursor *body, struct buffer *out)
{
	struct cursor start = *body;

	cursor_skip(&start, sizeof(uint32_t));

	uint32_t size = cursor_u32(&start);
	struct event event = {.attr_bytes = cursor_bytes(body, size ? size : PERF_ATTR_SIZE_VER0)};

	buffer_put_string(out, ", id = {");
	while (cursor_left(body) >= sizeof(uint64_t)) {
		text_format(out, " %" PRIu64, cursor_u64(body));
		buffer_put_string(out, cursor_left(body) ? "," : "");
	}
	buffer_put_string(out, " }");
	describe_attr(&event, out);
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

static void dump_thread_map(struct cursor *body, struct buffer *out)
{
	uint64_t count = cursor_u64(body);

	text_format(out, " nr: %" PRIu64 " thread%s:", count, count == 1 ? "" : "s");
	for (uint64_t i = 0; i < count && cursor_left(body); i++) {
		text_format(out, "%s %d", i ? "," : "", (int32_t)cursor_u64(body));
		cursor_skip(body, THREAD_NAME_SIZE);
	}
}

static void dump_cpu_map(struct cursor *body, struct buffer *out)
{
	uint16_t form = cursor_u16(body);
	uint16_t count = cursor_u16(body);

	buffer_put_string(out, ": ");
	if (form == CPUS_LISTED) {
		for (unsigned i = 0; i < count && cursor_left(body); i++)
			text_format(out, "%s%d", i ? "," : "", (int16_t)cursor_u16(body));
	} else if (form == CPUS_MASKED) {
		size_t word_size = cursor_u16(body) == 4 ? 4 : 8;

		cursor_skip(body, word_size - 4);
		describe_bitmap(cursor_array(body, count, word_size), word_size, out);
	} else if (form == CPUS_RANGE) {
		/* In this form, what was taken for a count says whether "any CPU" is included. */
		text_format(out, "%s%u", count ? "-1," : "", cursor_u16(body));
		text_format(out, "-%u", cursor_u16(body));
	}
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
		dump_cpu_map(body, out);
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

static const char *fixed_layout(uint32_t type)
{
	switch (type) {
	case RECORD_TRACING_DATA:
		return "i:size";
	case RECORD_AUXTRACE:
		return "x:size x:offset x:ref i:idx i:tid i:cpu";
	case RECORD_STAT:
		return "l:id i:cpu i:thread l:value l:enabled l:running";
	case RECORD_STAT_ROUND:
		return "l:final l:time";
	case RECORD_TIME_CONV:
		return "l:shift l:mult l:zero l:cycles x:mask";
	case RECORD_SCHEDSTAT_CPU:
		return "l:time i:cpu h:version";
	case RECORD_SCHEDSTAT_DOMAIN:
		return "l:time i:cpu h:version h:domain";
	default:
		return "";
	}
}

void raw_dump_tool_record(const struct stream_header *header, const struct record *record,
			  struct buffer *out)
{
	struct cursor body = record_body(record);

	switch (record->type) {
	case RECORD_ATTR:
		dump_attr(&body, out);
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
		dump_thread_map(&body, out);
		break;
	case RECORD_CPU_MAP:
		dump_cpu_map(&body, out);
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
		dump_fields(&body, fixed_layout(record->type), out);
	}
	buffer_put_byte(out, '\n');
}
