#include "stream/read/check.h"

struct shape {
	uint8_t fixed_size; /* of the body */
	bool ends_with_string;
	uint8_t item_size; /* if the fixed part ends with a 64-bit count of items */
};

static struct shape shape_of(uint32_t type)
{
	static const struct shape shapes[] = {
		[PERF_RECORD_MMAP] = {32, true, 0},
		[PERF_RECORD_LOST] = {16, false, 0},
		[PERF_RECORD_COMM] = {8, true, 0},
		[PERF_RECORD_EXIT] = {24, false, 0},
		[PERF_RECORD_THROTTLE] = {24, false, 0},
		[PERF_RECORD_UNTHROTTLE] = {24, false, 0},
		[PERF_RECORD_FORK] = {24, false, 0},
		[PERF_RECORD_READ] = {16, false, 0},
		[PERF_RECORD_MMAP2] = {64, true, 0},
		[PERF_RECORD_AUX] = {24, false, 0},
		[PERF_RECORD_ITRACE_START] = {8, false, 0},
		[PERF_RECORD_LOST_SAMPLES] = {8, false, 0},
		[PERF_RECORD_SWITCH_CPU_WIDE] = {8, false, 0},
		[PERF_RECORD_NAMESPACES] = {16, false, 16},
		[PERF_RECORD_KSYMBOL] = {16, true, 0},
		[PERF_RECORD_BPF_EVENT] = {16, false, 0},
		[PERF_RECORD_CGROUP] = {8, true, 0},
		[PERF_RECORD_TEXT_POKE] = {12, false, 0},
		[PERF_RECORD_AUX_OUTPUT_HW_ID] = {8, false, 0},
		[RECORD_CALLCHAIN_DEFERRED] = {16, false, 8},
		[RECORD_BUILD_ID] = {28, true, 0},
		[RECORD_ID_INDEX] = {8, false, 32},
		[RECORD_AUXTRACE_INFO] = {8, false, 0},
		[RECORD_AUXTRACE_ERROR] = {32, false, 0},
		[RECORD_THREAD_MAP] = {8, false, 24},
		[RECORD_CPU_MAP] = {4, false, 0},
		[RECORD_STAT_CONFIG] = {8, false, 16},
		[RECORD_STAT] = {40, false, 0},
		[RECORD_STAT_ROUND] = {16, false, 0},
		[RECORD_EVENT_UPDATE] = {16, false, 0},
		[RECORD_TIME_CONV] = {24, false, 0},
		[RECORD_FEATURE] = {8, false, 0},
	};

	return type < ARRAY_SIZE(shapes) ? shapes[type] : (struct shape){0};
}

/* Moves over the body's contents, without their padding. */
static void skip_contents(struct cursor *body, uint32_t type)
{
	struct shape shape = shape_of(type);

	if (type == PERF_RECORD_TEXT_POKE) {
		cursor_skip(body, sizeof(uint64_t));

		uint64_t old_size = cursor_u16(body);

		cursor_skip(body, old_size + cursor_u16(body));
	} else if (shape.item_size) {
		cursor_skip(body, shape.fixed_size - sizeof(uint64_t));
		cursor_array(body, cursor_u64(body), shape.item_size);
	} else {
		cursor_skip(body, shape.fixed_size);
	}
	if (shape.ends_with_string)
		cursor_string(body);
}

bool record_is_well_formed(const struct record *record)
{
	struct cursor body = record_body(record);
	struct sample sample;

	if (record->type == PERF_RECORD_SAMPLE)
		return sample_parse(record, &sample);
	skip_contents(&body, record->type);
	if (record->event)
		cursor_skip(&body, record->event->layout.trailer_size);
	return !body.failed;
}

uint32_t record_body_end(const struct record *record)
{
	struct cursor body = record_body(record);

	if (!shape_of(record->type).fixed_size || record->type == PERF_RECORD_READ)
		return 0;
	skip_contents(&body, record->type);
	return body.failed ? 0 : (uint32_t)round_up_8((size_t)(body.at - record->data));
}
