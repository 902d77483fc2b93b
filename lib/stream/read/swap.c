#include "stream/read/swap.h"

/* Reads the next integer, writes it back in the host's order, and returns it. */
static uint64_t swap_integer(struct cursor *cursor, unsigned size)
{
	uint8_t *at = (uint8_t *)cursor->at;
	uint64_t value = size == 8   ? cursor_u64(cursor)
			 : size == 4 ? cursor_u32(cursor)
				     : cursor_u16(cursor);

	if (cursor->failed)
		return 0;
	if (size == 8)
		store_u64(at, value);
	else if (size == 4)
		store_u32(at, (uint32_t)value);
	else
		store_u16(at, (uint16_t)value);
	return value;
}

static void swap_array(struct cursor *cursor, uint64_t count, unsigned size)
{
	for (; count && !cursor->failed; count--)
		swap_integer(cursor, size);
}

/*
 * A word of C bitfields, whose order is mirrored too. `widths` lists the fields from the first
 * declared and ends with 0; single bits follow.
 */
static void swap_bitfields(struct cursor *cursor, unsigned size, const uint8_t *widths)
{
	uint8_t *at = (uint8_t *)cursor->at;
	uint64_t foreign = swap_integer(cursor, size), native = 0;

	for (unsigned low = 0, width; low < 8 * size; low += width) {
		width = *widths ? *widths++ : 1;

		unsigned high = 8 * size - low - width;

		native |= (foreign >> (HOST_IS_BIG_ENDIAN ? low : high) & ((1ULL << width) - 1))
			  << (HOST_IS_BIG_ENDIAN ? high : low);
	}
	if (!cursor->failed && size == 8)
		store_u64(at, native);
	else if (!cursor->failed)
		store_u32(at, (uint32_t)native);
}

static const char *end_of_group(const char *layout)
{
	for (int depth = 1;; layout++) {
		depth += (*layout == '[') - (*layout == ']');
		if (!depth)
			return layout;
	}
}

/*
 * A layout has one character for each field:
 *   2 4 8  an integer of that size      .  a byte      s  a 32-bit length and that many bytes
 *   f      an attr's flags              a  its aux_action
 *   [...]  a 32-bit count and that many of what the brackets hold
 *   *      the next field, repeated to the end
 */
static void swap_layout(struct cursor *cursor, const char *layout)
{
	static const uint8_t attr_flags[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 0};
	static const uint8_t single_bits[] = {0};

	for (; *layout && *layout != ']' && !cursor->failed; layout++) {
		if (*layout == '.') {
			cursor_skip(cursor, 1);
		} else if (*layout == 's') {
			cursor_skip(cursor, swap_integer(cursor, 4));
		} else if (*layout == 'f') {
			swap_bitfields(cursor, 8, attr_flags);
		} else if (*layout == 'a') {
			swap_bitfields(cursor, 4, single_bits);
		} else if (*layout == '*') {
			swap_array(cursor, UINT64_MAX, *++layout - '0');
		} else if (*layout == '[') {
			for (uint64_t count = swap_integer(cursor, 4); count && !cursor->failed;
			     count--)
				swap_layout(cursor, layout + 1);
			layout = end_of_group(layout + 1);
		} else {
			swap_integer(cursor, *layout - '0');
		}
	}
}

static void swap_attr(struct cursor *cursor, uint64_t size)
{
	struct cursor attr = cursor_swapped(cursor_bytes(cursor, size), true);

	swap_layout(&attr, "448888f448888448422"
			   "4a888"
			   "222244*8");
}

static void swap_regs(struct cursor *cursor, uint64_t mask)
{
	if (swap_integer(cursor, 8))
		swap_array(cursor, __builtin_popcountll(mask), 8);
}

static void swap_read_values(struct cursor *cursor, uint64_t format)
{
	uint64_t first = swap_integer(cursor, 8);
	unsigned times = __builtin_popcountll(format & 3),
		 beside_value = __builtin_popcountll(format & 0x14);

	swap_array(cursor,
		   times + (format & PERF_FORMAT_GROUP ? first * (1 + beside_value) : beside_value),
		   8);
}

static void swap_branches(struct cursor *cursor, const struct event *event)
{
	static const uint8_t flags[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 0};
	uint64_t count = swap_integer(cursor, 8);

	swap_array(cursor, !!(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX), 8);
	for (uint64_t i = 0; i < count && !cursor->failed; i++) {
		swap_array(cursor, 2, 8);
		swap_bitfields(cursor, 8, flags);
	}
	swap_array(cursor, event->branch_counters ? count : 0, 8);
}

static void swap_words_of(struct cursor *cursor, const struct event *event, uint64_t fields)
{
	swap_array(cursor, __builtin_popcountll(event->attr.sample_type & fields), 8);
}

static void swap_pair_of(struct cursor *cursor, const struct event *event, uint64_t field)
{
	swap_array(cursor, event_has(event, field) ? 2 : 0, 4);
}

static void swap_sample(struct cursor *cursor, const struct event *event)
{
	swap_words_of(cursor, event, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP);
	swap_pair_of(cursor, event, PERF_SAMPLE_TID);
	swap_words_of(cursor, event,
		      PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
	swap_pair_of(cursor, event, PERF_SAMPLE_CPU);
	swap_words_of(cursor, event, PERF_SAMPLE_PERIOD);
	if (event_has(event, PERF_SAMPLE_READ))
		swap_read_values(cursor, event->attr.read_format);
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		swap_array(cursor, swap_integer(cursor, 8), 8);
	if (event_has(event, PERF_SAMPLE_RAW))
		swap_layout(cursor, "s");
	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		swap_branches(cursor, event);
	if (event_has(event, PERF_SAMPLE_REGS_USER))
		swap_regs(cursor, event->attr.sample_regs_user);
	if (event_has(event, PERF_SAMPLE_STACK_USER)) {
		uint64_t size = swap_integer(cursor, 8);

		cursor_skip(cursor, size);
		swap_array(cursor, size != 0, 8);
	}
	swap_words_of(cursor, event,
		      PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |
			      PERF_SAMPLE_TRANSACTION);
	if (event_has(event, PERF_SAMPLE_REGS_INTR))
		swap_regs(cursor, event->attr.sample_regs_intr);
	swap_words_of(cursor, event,
		      PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
			      PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_AUX);
}

static void swap_trailer(struct cursor *cursor, const struct event *event)
{
	swap_pair_of(cursor, event, PERF_SAMPLE_TID);
	swap_words_of(cursor, event, PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
	swap_pair_of(cursor, event, PERF_SAMPLE_CPU);
	swap_words_of(cursor, event, PERF_SAMPLE_IDENTIFIER);
}

static void swap_cpu_map(struct cursor *cursor)
{
	uint64_t form = swap_integer(cursor, 2);

	if (form != CPU_MAP_MASK) {
		swap_layout(cursor, form == CPU_MAP_LIST ? "*2" : "..22");
		return;
	}
	swap_integer(cursor, 2);
	swap_layout(cursor, swap_integer(cursor, 2) == 8 ? "....*8" : "*4");
}

/* Not event_desc_next(): each count has to be converted before it can be used. */
static void swap_event_desc(struct cursor *cursor)
{
	uint64_t count = swap_integer(cursor, 4), attr_size = swap_integer(cursor, 4);

	for (; count && !cursor->failed; count--) {
		swap_attr(cursor, attr_size);

		uint64_t id_count = swap_integer(cursor, 4);

		swap_layout(cursor, "s");
		swap_array(cursor, id_count, 8);
	}
}

static void swap_feature(struct cursor *cursor, const struct stream_header *header)
{
	static const char *const layouts[] = {
		[FEATURE_HOSTNAME] = "s",
		[FEATURE_OSRELEASE] = "s",
		[FEATURE_VERSION] = "s",
		[FEATURE_ARCH] = "s",
		[FEATURE_NRCPUS] = "44",
		[FEATURE_CPUDESC] = "s",
		[FEATURE_CPUID] = "s",
		[FEATURE_TOTAL_MEM] = "8",
		[FEATURE_CMDLINE] = "[s]",
		[FEATURE_CPU_TOPOLOGY] = "[s][s]",
		[FEATURE_NUMA_TOPOLOGY] = "[488s]",
		[FEATURE_PMU_MAPPINGS] = "[4s]",
		[FEATURE_GROUP_DESC] = "[s44]",
		[FEATURE_CACHE] = "4[4444sss]",
		[FEATURE_SAMPLE_TIME] = "88",
		[FEATURE_MEM_TOPOLOGY] = "*8",
		[FEATURE_CLOCKID] = "8",
		[FEATURE_DIR_FORMAT] = "8",
		[FEATURE_BPF_BTF] = "[4s]",
		[FEATURE_CPU_PMU_CAPS] = "[ss]",
		[FEATURE_CLOCK_DATA] = "4488",
		[FEATURE_HYBRID_TOPOLOGY] = "[ss]",
		[FEATURE_PMU_CAPS] = "[[ss]s]",
		[FEATURE_E_MACHINE] = "44",
		[FEATURE_CLN_SIZE] = "4",
		[FEATURE_BOOT_ID] = "s",
	};
	uint64_t id = swap_integer(cursor, 8);

	if (id < ARRAY_SIZE(layouts) && layouts[id])
		swap_layout(cursor, layouts[id]);
	if (id == FEATURE_EVENT_DESC) {
		swap_event_desc(cursor);
	} else if (id == FEATURE_CPU_TOPOLOGY) {
		struct cursor cpus = cursor_over(header->features[FEATURE_NRCPUS]);

		swap_array(cursor, 2 * (uint64_t)cursor_u32(&cpus), 4);
		swap_layout(cursor, "[s]*4");
	}
}

bool swap_must_drop_feature(uint64_t id)
{
	return id == FEATURE_BPF_PROG_INFO;
}

static void swap_body(struct cursor *body, const struct record *record,
		      const struct stream_header *header)
{
	struct cursor peek = *body;
	uint64_t value;

	switch (record->type) {
	case RECORD_ATTR:
		cursor_skip(&peek, sizeof(uint32_t));
		value = cursor_u32(&peek);
		swap_attr(body, value ? value : PERF_ATTR_SIZE_VER0);
		swap_layout(body, "*8");
		break;
	case RECORD_AUXTRACE_ERROR:
		swap_layout(body, "44444");
		swap_layout(body, swap_integer(body, 4) ? "88" : "8");
		cursor_skip(body, 64);
		swap_layout(body, "44");
		break;
	case RECORD_THREAD_MAP:
		for (swap_integer(body, 8); !body->failed; cursor_skip(body, THREAD_NAME_SIZE))
			swap_integer(body, 8);
		break;
	case RECORD_CPU_MAP:
		swap_cpu_map(body);
		break;
	case RECORD_EVENT_UPDATE:
		value = swap_integer(body, 8);
		swap_layout(body, value == UPDATE_SCALE ? "88" : "8");
		if (value == UPDATE_CPUS)
			swap_cpu_map(body);
		break;
	case RECORD_FEATURE:
		swap_feature(body, header);
		break;
	case RECORD_BPF_METADATA:
		cursor_skip(body, 512);
		swap_integer(body, 8);
		break;
	default:
		if (record->type == PERF_RECORD_MMAP2 &&
		    record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			swap_layout(body, "44888........................44");
		else if (record_type_name(record->type))
			swap_layout(body, record_type_info(record->type)->integers);
	}
}

void swap_record(uint8_t *bytes, const struct record *record, const struct stream_header *header)
{
	struct cursor cursor = cursor_swapped(span_of(bytes, record->size), true);
	size_t trailer_size = record->event && record->type != PERF_RECORD_SAMPLE
				      ? record->event->layout.trailer_size
				      : 0;

	swap_layout(&cursor, "422");

	struct cursor body =
		cursor_swapped(cursor_bytes(&cursor, cursor_left(&cursor) - trailer_size), true);

	if (record->event && record->type == PERF_RECORD_SAMPLE)
		swap_sample(&body, record->event);
	else
		swap_body(&body, record, header);
	if (trailer_size)
		swap_trailer(&cursor, record->event);
}
