#include "stream/record.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/output.h"

const char *record_type_name(uint32_t type)
{
	static const char *const kernel[] = {NULL,
					     "MMAP",
					     "LOST",
					     "COMM",
					     "EXIT",
					     "THROTTLE",
					     "UNTHROTTLE",
					     "FORK",
					     "READ",
					     "SAMPLE",
					     "MMAP2",
					     "AUX",
					     "ITRACE_START",
					     "LOST_SAMPLES",
					     "SWITCH",
					     "SWITCH_CPU_WIDE",
					     "NAMESPACES",
					     "KSYMBOL",
					     "BPF_EVENT",
					     "CGROUP",
					     "TEXT_POKE",
					     "AUX_OUTPUT_HW_ID",
					     "CALLCHAIN_DEFERRED"};
	static const char *const user[] = {
		"ATTR",           "EVENT_TYPE",    "TRACING_DATA",    "BUILD_ID",
		"FINISHED_ROUND", "ID_INDEX",      "AUXTRACE_INFO",   "AUXTRACE",
		"AUXTRACE_ERROR", "THREAD_MAP",    "CPU_MAP",         "STAT_CONFIG",
		"STAT",           "STAT_ROUND",    "EVENT_UPDATE",    "TIME_CONV",
		"FEATURE",        "COMPRESSED",    "FINISHED_INIT",   "COMPRESSED2",
		"BPF_METADATA",   "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN"};

	if (type < ARRAY_SIZE(kernel))
		return kernel[type];
	if (type - RECORD_FIRST_USER_TYPE < ARRAY_SIZE(user))
		return user[type - RECORD_FIRST_USER_TYPE];
	return NULL;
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
