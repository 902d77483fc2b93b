#include "stream/record.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/output.h"

const struct record_type_info *record_type_info(uint32_t type)
{
	static const struct record_type_info types[] = {
		[PERF_RECORD_MMAP] = {"MMAP", "44888", .size = 32, .has_string = true},
		[PERF_RECORD_LOST] = {"LOST", "88", .size = 16},
		[PERF_RECORD_COMM] = {"COMM", "44", .size = 8, .has_string = true},
		[PERF_RECORD_EXIT] = {"EXIT", "44448", .size = 24},
		[PERF_RECORD_THROTTLE] = {"THROTTLE", "888", .size = 24},
		[PERF_RECORD_UNTHROTTLE] = {"UNTHROTTLE", "888", .size = 24},
		[PERF_RECORD_FORK] = {"FORK", "44448", .size = 24},
		[PERF_RECORD_READ] = {"READ", "44*8", .size = 16},
		[PERF_RECORD_SAMPLE] = {"SAMPLE", "", .size = 0},
		[PERF_RECORD_MMAP2] = {"MMAP2", "44888448844", .size = 64, .has_string = true},
		[PERF_RECORD_AUX] = {"AUX", "888", .size = 24},
		[PERF_RECORD_ITRACE_START] = {"ITRACE_START", "44", .size = 8},
		[PERF_RECORD_LOST_SAMPLES] = {"LOST_SAMPLES", "8", .size = 8},
		[PERF_RECORD_SWITCH] = {"SWITCH", "", .size = 0},
		[PERF_RECORD_SWITCH_CPU_WIDE] = {"SWITCH_CPU_WIDE", "44", .size = 8},
		[PERF_RECORD_NAMESPACES] = {"NAMESPACES", "44*8", .size = 16, .item_size = 16},
		[PERF_RECORD_KSYMBOL] = {"KSYMBOL", "8422", .size = 16, .has_string = true},
		[PERF_RECORD_BPF_EVENT] = {"BPF_EVENT", "224", .size = 16},
		[PERF_RECORD_CGROUP] = {"CGROUP", "8", .size = 8, .has_string = true},
		[PERF_RECORD_TEXT_POKE] = {"TEXT_POKE", "822", .size = 12},
		[PERF_RECORD_AUX_OUTPUT_HW_ID] = {"AUX_OUTPUT_HW_ID", "8", .size = 8},
		[RECORD_CALLCHAIN_DEFERRED] = {"CALLCHAIN_DEFERRED", "*8", .size = 16,
					       .item_size = 8},
		[RECORD_ATTR] = {"ATTR", "", .size = 0},
		[RECORD_EVENT_TYPE] = {"EVENT_TYPE", "8", .size = 0},
		[RECORD_TRACING_DATA] = {"TRACING_DATA", "4", .size = 0},
		[RECORD_BUILD_ID] = {"BUILD_ID", "4", .size = 28, .has_string = true},
		[RECORD_FINISHED_ROUND] = {"FINISHED_ROUND", "", .size = 0},
		[RECORD_ID_INDEX] = {"ID_INDEX", "*8", .size = 8, .item_size = 32},
		[RECORD_AUXTRACE_INFO] = {"AUXTRACE_INFO", "44*8", .size = 8},
		[RECORD_AUXTRACE] = {"AUXTRACE", "8884444", .size = 0},
		[RECORD_AUXTRACE_ERROR] = {"AUXTRACE_ERROR", "", .size = 32},
		[RECORD_THREAD_MAP] = {"THREAD_MAP", "", .size = 8, .item_size = 24},
		[RECORD_CPU_MAP] = {"CPU_MAP", "", .size = 4},
		[RECORD_STAT_CONFIG] = {"STAT_CONFIG", "*8", .size = 8, .item_size = 16},
		[RECORD_STAT] = {"STAT", "844888", .size = 40},
		[RECORD_STAT_ROUND] = {"STAT_ROUND", "88", .size = 16},
		[RECORD_EVENT_UPDATE] = {"EVENT_UPDATE", "", .size = 16},
		[RECORD_TIME_CONV] = {"TIME_CONV", "88888", .size = 24},
		[RECORD_FEATURE] = {"FEATURE", "", .size = 8},
		[RECORD_COMPRESSED] = {"COMPRESSED", "", .size = 0},
		[RECORD_FINISHED_INIT] = {"FINISHED_INIT", "", .size = 0},
		[RECORD_COMPRESSED2] = {"COMPRESSED2", "", .size = 0},
		[RECORD_BPF_METADATA] = {"BPF_METADATA", "", .size = 0},
		[RECORD_SCHEDSTAT_CPU] = {"SCHEDSTAT_CPU", "8422", .size = 0},
		[RECORD_SCHEDSTAT_DOMAIN] = {"SCHEDSTAT_DOMAIN", "8422", .size = 0},
	};

	return &types[type < ARRAY_SIZE(types) ? type : 0];
}

void record_payload_each(const struct record *record,
			 void (*visit)(void *context, struct span piece), void *context)
{
	struct cursor payload = cursor_over(record->payload);

	while (cursor_left(&payload)) {
		struct span piece = cursor_bytes(&payload, min_u64(cursor_left(&payload), MIB));

		visit(context, piece);
		if (record->payload_is_mapped) {
			size_t slack = (uintptr_t)piece.data % (size_t)getpagesize();

			(void)madvise((void *)(piece.data - slack), piece.size + slack,
				      MADV_DONTNEED);
		}
	}
}

static void write_piece(void *output, struct span piece)
{
	output_write(output, piece);
}

void record_write_payload(const struct record *record, struct output *output)
{
	record_payload_each(record, write_piece, output);
}

bool record_note(const struct record *record, uint64_t kind, struct span *contents)
{
	struct cursor body = record_body(record);

	if (record->type != RECORD_EVENT_UPDATE || cursor_u64(&body) != kind)
		return false;
	cursor_skip(&body, sizeof(uint64_t));
	*contents = cursor_rest(&body);
	return !body.failed;
}
