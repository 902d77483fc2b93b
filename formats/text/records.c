#include <inttypes.h>
#include <sys/mman.h>

#include "base/text.h"
#include "formats/text/describe.h"
#include "stream/sample.h"
#include "stream/sideband.h"

#define NAMESPACES_PER_LINE 4
#define POKED_BYTES_PER_LINE 16

void describe_record_type(uint32_t type, struct buffer *out)
{
	const char *name = record_type_name(type);

	buffer_put_string(out, "PERF_RECORD_");
	buffer_put_string(out, name ? name : "UNKNOWN_");
	if (!name)
		text_decimal(out, type, 0);
}

static void describe_mmap(const struct record *record, struct buffer *out)
{
	struct mmap_record map;
	char id[BUILD_ID_TEXT_SIZE];

	if (!mmap_parse(record, &map))
		return;
	text_format(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, map.pid, map.tid,
		    map.start, map.length, map.offset);
	if (record->type == PERF_RECORD_MMAP) {
		buffer_put_string(out,
				  record->misc & PERF_RECORD_MISC_MMAP_DATA ? "]: r " : "]: x ");
	} else {
		if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			text_format(out, " <%s>", build_id_text(&map.build_id, id));
		else
			text_format(out, " %02x:%02x %" PRIu64 " %" PRIu64, map.major, map.minor,
				    map.inode, map.generation);
		text_format(out, "]: %c%c%c%c ", map.protection & PROT_READ ? 'r' : '-',
			    map.protection & PROT_WRITE ? 'w' : '-',
			    map.protection & PROT_EXEC ? 'x' : '-',
			    map.flags & MAP_SHARED ? 's' : 'p');
	}
	text_escaped(out, span_of_string(map.path));
}

static void describe_comm(const struct record *record, struct buffer *out)
{
	struct comm_record comm;

	if (!comm_parse(record, &comm))
		return;
	buffer_put_string(out, comm.exec ? " exec: " : ": ");
	text_escaped(out, span_of_string(comm.name));
	text_format(out, ":%d/%d", comm.pid, comm.tid);
}

static void describe_task(const struct record *record, struct buffer *out)
{
	struct task_record task;

	if (task_parse(record, &task))
		text_format(out, "(%d:%d):(%d:%d)", task.pid, task.tid, task.parent_pid,
			    task.parent_tid);
}

/* There can be millions of these, so they do without printf. */
static void describe_switch(const struct record *record, struct buffer *out)
{
	struct switch_record change;

	if (!switch_parse(record, &change))
		return;
	buffer_put_string(out, !change.out        ? " IN         "
			       : change.preempted ? " OUT preempt"
						  : " OUT        ");
	if (record->type == PERF_RECORD_SWITCH)
		return;
	buffer_put_string(out, change.out ? "  next pid/tid: " : "  prev pid/tid: ");
	text_signed(out, change.other_pid, 5);
	buffer_put_byte(out, '/');

	size_t end = out->size + 5;

	text_signed(out, change.other_tid, 0);
	buffer_fill(out, ' ', end - min_u64(end, out->size));
}

static void describe_ids(struct cursor *body, const char *separator, struct buffer *out)
{
	text_signed(out, (int32_t)cursor_u32(body), 0);
	buffer_put_string(out, separator);
	text_signed(out, (int32_t)cursor_u32(body), 0);
}

static void describe_word(struct cursor *body, const char *label, struct buffer *out)
{
	text_format(out, "%s%#" PRIx64, label, cursor_u64(body));
}

static void describe_namespaces(struct cursor *body, struct buffer *out)
{
	buffer_put_byte(out, ' ');
	describe_ids(body, "/", out);

	uint64_t count = cursor_u64(body);
	struct cursor links = cursor_over(cursor_array(body, count, 2 * sizeof(uint64_t)));

	text_format(out, " - nr_namespaces: %" PRIu64 "\n\t\t[", count);
	for (size_t i = 0; cursor_left(&links); i++) {
		if (i)
			buffer_put_string(out, i % NAMESPACES_PER_LINE ? ", " : ", \n\t\t ");
		text_format(out, "%zu/%s: %" PRIu64, i,
			    i < NR_NAMESPACES ? namespace_names[i] : "UNKNOWN", cursor_u64(&links));
		describe_word(&links, "/", out);
	}
	buffer_put_byte(out, ']');
}

static void describe_event_id(const struct stream_header *header, uint64_t id, struct buffer *out)
{
	const struct event *event = header_event_by_id(header, id);

	buffer_put_byte(out, ' ');
	text_escaped(out, span_of_string(event ? event->name : "[unknown]"));
	text_format(out, " id %" PRIu64, id);
}

static void describe_throttle(const struct stream_header *header, const struct record *record,
			      struct buffer *out)
{
	struct throttle_record throttle;

	if (!throttle_parse(record, &throttle))
		return;
	describe_event_id(header, throttle.id, out);
	text_format(out, " stream_id %" PRIu64 " time %" PRIu64, throttle.stream_id, throttle.time);
}

static void describe_lost(const struct record *record, struct buffer *out)
{
	struct lost_record lost;

	if (lost_parse(record, &lost))
		text_format(out, " lost %" PRIu64, lost.count);
}

static void describe_ksymbol(const struct record *record, struct buffer *out)
{
	struct ksymbol_record symbol;

	if (!ksymbol_parse(record, &symbol))
		return;
	text_format(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ", symbol.address,
		    symbol.length, symbol.kind, symbol.flags);
	text_escaped(out, span_of_string(symbol.name));
}

static void describe_bpf_event(struct cursor *body, struct buffer *out)
{
	text_format(out, " type %u", cursor_u16(body));
	text_format(out, ", flags %u", cursor_u16(body));
	text_format(out, ", id %u", cursor_u32(body));
}

static void describe_poked_bytes(const char *label, struct span bytes, struct buffer *out)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (i % POKED_BYTES_PER_LINE == 0)
			text_format(out, "\n            %s bytes:", label);
		text_format(out, " %02x", bytes.data[i]);
	}
}

static void describe_text_poke(struct cursor *body, struct buffer *out)
{
	uint64_t address = cursor_u64(body);
	uint16_t old_size = cursor_u16(body);
	uint16_t new_size = cursor_u16(body);

	text_format(out, " %" PRIx64 "  old len %u new len %u", address, old_size, new_size);
	describe_poked_bytes("Old", cursor_bytes(body, old_size), out);
	describe_poked_bytes("New", cursor_bytes(body, new_size), out);
}

static void describe_aux(const struct record *record, struct buffer *out)
{
	struct aux_record aux;

	if (aux_parse(record, &aux))
		text_format(out,
			    " offset: %#" PRIx64 " size: %#" PRIx64 " flags: %#" PRIx64
			    " [%s%s%s%s]",
			    aux.offset, aux.size, aux.flags,
			    aux.flags & PERF_AUX_FLAG_TRUNCATED ? "T" : "",
			    aux.flags & PERF_AUX_FLAG_OVERWRITE ? "O" : "",
			    aux.flags & PERF_AUX_FLAG_PARTIAL ? "P" : "",
			    aux.flags & PERF_AUX_FLAG_COLLISION ? "C" : "");
}

void describe_kernel_record(const struct stream_header *header, const struct record *record,
			    struct buffer *out)
{
	struct cursor body = record_body(record);

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		describe_mmap(record, out);
		break;
	case PERF_RECORD_COMM:
		describe_comm(record, out);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		describe_task(record, out);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		describe_switch(record, out);
		break;
	case PERF_RECORD_NAMESPACES:
		describe_namespaces(&body, out);
		break;
	case PERF_RECORD_CGROUP:
		text_format(out, " cgroup: %" PRIu64 " ", cursor_u64(&body));
		text_escaped(out, cursor_text(&body, cursor_left(&body)));
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		describe_throttle(header, record, out);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		describe_lost(record, out);
		break;
	case PERF_RECORD_KSYMBOL:
		describe_ksymbol(record, out);
		break;
	case PERF_RECORD_BPF_EVENT:
		describe_bpf_event(&body, out);
		break;
	case PERF_RECORD_TEXT_POKE:
		describe_text_poke(&body, out);
		break;
	case PERF_RECORD_AUX:
		describe_aux(record, out);
		break;
	case PERF_RECORD_ITRACE_START:
		buffer_put_string(out, " pid: ");
		describe_ids(&body, " tid: ", out);
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		describe_word(&body, " hw_id: ", out);
		break;
	case PERF_RECORD_READ:
		buffer_put_string(out, ": ");
		describe_ids(&body, " ", out);
		break;
	default:
		break;
	}
}
