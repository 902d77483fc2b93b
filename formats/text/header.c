#include <inttypes.h>

#include "base/text.h"
#include "formats/text/describe.h"
#include "formats/text/prefix.h"
#include "stream/feature.h"

#define RULE "# ========\n"
#define METHOD_ZSTD 1

/* One feature being described. A short one fails the cursor, which ends every loop over it. */
struct reading {
	const struct stream_header *header;
	struct cursor in;
	struct buffer *out;
};

static void put_string(struct reading *reading, const char *before, const char *after)
{
	buffer_put_string(reading->out, before);
	text_escaped(reading->out, feature_read_string(&reading->in));
	buffer_put_string(reading->out, after);
}

/* Counts an untrusted number of items down, for as long as the contents last. */
static bool next_item(const struct reading *reading, uint64_t *left)
{
	return cursor_left(&reading->in) && (*left)--;
}

static void put_list(struct reading *reading, const char *before, const char *after)
{
	for (uint64_t left = cursor_u32(&reading->in); next_item(reading, &left);)
		put_string(reading, before, after);
}

static void put_seconds(uint64_t time, bool nanoseconds, struct buffer *out)
{
	text_format(out, "%" PRIu64 ".%0*" PRIu64, (uint64_t)(time / NS_PER_SECOND),
		    nanoseconds ? 9 : 6,
		    (uint64_t)(time % NS_PER_SECOND / (nanoseconds ? 1 : 1000)));
}

static void describe_cpu_count(struct reading *reading)
{
	uint32_t available = cursor_u32(&reading->in);

	text_format(reading->out, "# nrcpus online : %u\n# nrcpus avail : %u\n",
		    cursor_u32(&reading->in), available);
}

static void describe_memory(struct reading *reading)
{
	text_format(reading->out, "# total memory : %" PRIu64 " kB\n", cursor_u64(&reading->in));
}

static void describe_command_line(struct reading *reading)
{
	buffer_put_string(reading->out, "# cmdline : ");
	put_list(reading, "", " ");
	buffer_put_byte(reading->out, '\n');
}

static void describe_events(struct reading *reading)
{
	struct buffer *out = reading->out;

	vector_for_each(event, &reading->header->events) {
		buffer_put_string(out, "# event : name = ");
		text_escaped(out, span_of_string((*event)->name));
		buffer_put_string(out, ", ");
		vector_for_each(id, &(*event)->ids)
			text_format(out, "%s%" PRIu64,
				    id == (*event)->ids.items ? ", id = { " : ", ", *id);
		buffer_put_string(out, (*event)->ids.count ? " }" : "");
		describe_attr(*event, out);
		buffer_put_byte(out, '\n');
	}
}

static void skip_list(struct reading *reading)
{
	for (uint64_t left = cursor_u32(&reading->in); next_item(reading, &left);)
		(void)feature_read_string(&reading->in);
}

/* Each later part is optional, and is stored after parts that are printed after it. */
static void describe_cpus(struct reading *reading)
{
	struct cursor counts = cursor_over(reading->header->features[FEATURE_NRCPUS]);
	uint32_t cpu_count = cursor_u32(&counts);

	put_list(reading, "# sibling sockets : ", "\n");

	struct reading threads = *reading;

	skip_list(reading);

	struct cursor cores = cursor_over(cursor_array(&reading->in, cpu_count, 8));

	put_list(reading, "# sibling dies    : ", "\n");
	put_list(&threads, "# sibling threads : ", "\n");
	for (unsigned cpu = 0; cursor_left(&cores); cpu++) {
		text_format(reading->out, "# CPU %u: Core ID %d, ", cpu, (int)cursor_u32(&cores));
		if (cursor_left(&reading->in))
			text_format(reading->out, "Die ID %d, ", (int)cursor_u32(&reading->in));
		text_format(reading->out, "Socket ID %d\n", (int)cursor_u32(&cores));
	}
	reading->in.failed = threads.in.failed;
}

static void describe_numa(struct reading *reading)
{
	for (uint64_t left = cursor_u32(&reading->in); next_item(reading, &left);) {
		uint32_t node = cursor_u32(&reading->in);
		uint64_t total = cursor_u64(&reading->in);

		text_format(reading->out,
			    "# node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB\n"
			    "# node%u cpu list : ",
			    node, total, cursor_u64(&reading->in), node);
		put_string(reading, "", "\n");
	}
}

static void describe_pmus(struct reading *reading)
{
	const char *separator = "";

	buffer_put_string(reading->out, "# pmu mappings: ");
	for (uint64_t left = cursor_u32(&reading->in); next_item(reading, &left);
	     separator = ", ") {
		uint32_t type = cursor_u32(&reading->in);

		put_string(reading, separator, " = ");
		text_decimal(reading->out, type, 0);
	}
	buffer_put_string(reading->out, *separator ? "\n" : "not available\n");
}

static void describe_groups(struct reading *reading)
{
	const struct stream_header *header = reading->header;

	for (uint64_t left = cursor_u32(&reading->in); next_item(reading, &left);) {
		struct span name = feature_read_string(&reading->in);
		uint64_t first = cursor_u32(&reading->in);
		uint64_t end = min_u64(first + cursor_u32(&reading->in), header->events.count);

		buffer_put_string(reading->out, "# group: ");
		if (!span_equal(name, span_of_string("{anon_group}")))
			text_escaped(reading->out, name);
		buffer_put_byte(reading->out, '{');
		for (uint64_t i = first; i < end; i++) {
			buffer_put_string(reading->out, i > first ? "," : "");
			text_escaped(reading->out, span_of_string(header->events.items[i]->name));
		}
		buffer_put_string(reading->out, "}\n");
	}
}

static void describe_caches(struct reading *reading)
{
	struct buffer type = {0}, size = {0};

	buffer_put_string(reading->out, "# CPU cache info:\n");
	cursor_skip(&reading->in, sizeof(uint32_t)); /* version */
	for (uint64_t left = cursor_u32(&reading->in); next_item(reading, &left);) {
		uint32_t level = cursor_u32(&reading->in);

		cursor_skip(&reading->in, 3 * sizeof(uint32_t)); /* line size, sets and ways */
		type.size = size.size = 0;
		text_escaped(&type, feature_read_string(&reading->in));
		text_escaped(&size, feature_read_string(&reading->in));
		text_format(reading->out, "#  L%u %-15s %8s ", level, buffer_string(&type),
			    buffer_string(&size));
		put_string(reading, "[", "]\n");
	}
	buffer_free(&type);
	buffer_free(&size);
}

static void describe_sample_times(struct reading *reading)
{
	uint64_t first = cursor_u64(&reading->in);
	uint64_t last = cursor_u64(&reading->in);

	buffer_put_string(reading->out, "# time of first sample : ");
	put_seconds(first, false, reading->out);
	buffer_put_string(reading->out, "\n# time of last sample : ");
	put_seconds(last, false, reading->out);
	text_format(reading->out, "\n# sample duration : %10.3f ms\n",
		    (double)(last - first) / NS_PER_MS);
}

void describe_bitmap(struct span bitmap, size_t word_size, struct buffer *out)
{
	const char *separator = "";
	size_t bits = bitmap.size / word_size * word_size * 8, start = 0;
	bool in_range = false;

	for (size_t bit = 0; bit <= bits; bit++) {
		size_t byte = HOST_IS_BIG_ENDIAN ? (bit / 8) ^ (word_size - 1) : bit / 8;
		bool set = bit < bits && (bitmap.data[byte] >> bit % 8 & 1);

		if (set && !in_range) {
			text_format(out, "%s%zu", separator, bit);
			separator = ",";
			start = bit;
		} else if (!set && in_range && bit - 1 > start) {
			text_format(out, "-%zu", bit - 1);
		}
		in_range = set;
	}
}

static void describe_memory_nodes(struct reading *reading)
{
	cursor_skip(&reading->in, sizeof(uint64_t)); /* version */

	uint64_t block_size = cursor_u64(&reading->in);
	uint64_t left = cursor_u64(&reading->in);

	text_format(reading->out, "# memory nodes (nr %" PRIu64 ", block size %#" PRIx64 "):\n",
		    left, block_size);
	while (next_item(reading, &left)) {
		uint64_t node = cursor_u64(&reading->in), size = 0;
		const char *unit = "BKMG";

		cursor_skip(&reading->in, sizeof(uint64_t));

		struct span blocks =
			cursor_array(&reading->in, (cursor_u64(&reading->in) + 63) / 64, 8);

		for (size_t i = 0; i < blocks.size; i++)
			size += block_size * __builtin_popcount(blocks.data[i]);
		for (; size / KIB > 1 && unit[1]; size /= KIB)
			unit++;
		text_format(reading->out, "#  %3" PRIu64 " [%" PRIu64 "%c]: ", node, size, *unit);
		describe_bitmap(blocks, sizeof(uint64_t), reading->out);
		buffer_put_byte(reading->out, '\n');
	}
}

static void describe_clock_resolution(struct reading *reading)
{
	text_format(reading->out, "# clockid frequency: %" PRIu64 " MHz\n",
		    cursor_u64(&reading->in) * 1000);
}

static void describe_compression(struct reading *reading)
{
	cursor_skip(&reading->in, sizeof(uint32_t)); /* version */
	text_format(reading->out, "# compressed : %s",
		    cursor_u32(&reading->in) == METHOD_ZSTD ? "Zstd" : "Unknown");
	text_format(reading->out, ", level = %d", (int)cursor_u32(&reading->in));
	text_format(reading->out, ", ratio = %u\n", cursor_u32(&reading->in));
}

static void describe_capabilities(struct reading *reading, struct span pmu)
{
	const char *separator = "";

	buffer_put_string(reading->out, "# ");
	text_escaped(reading->out, pmu);
	buffer_put_string(reading->out, " pmu capabilities: ");
	for (uint64_t left = cursor_u32(&reading->in); next_item(reading, &left);
	     separator = ", ") {
		put_string(reading, separator, "=");
		put_string(reading, "", "");
	}
	buffer_put_string(reading->out, *separator ? "\n" : "not available\n");
}

static void describe_cpu_capabilities(struct reading *reading)
{
	describe_capabilities(reading, span_of_string("cpu"));
}

/* Each PMU's name comes after its capabilities. */
static void describe_pmu_capabilities(struct reading *reading)
{
	for (uint64_t pmus = cursor_u32(&reading->in); next_item(reading, &pmus);) {
		struct reading capabilities = *reading;

		for (uint64_t left = 2ULL * cursor_u32(&reading->in); next_item(reading, &left);)
			(void)feature_read_string(&reading->in);
		describe_capabilities(&capabilities, feature_read_string(&reading->in));
	}
}

static void describe_clock(struct reading *reading)
{
	static const char *const clocks[12] = {[0] = "realtime",
					       [1] = "monotonic",
					       [4] = "monotonic_raw",
					       [7] = "boottime",
					       [11] = "tai"};
	struct buffer *out = reading->out;

	cursor_skip(&reading->in, sizeof(uint32_t)); /* version */

	uint32_t clock = cursor_u32(&reading->in);
	uint64_t time_of_day = cursor_u64(&reading->in);
	const char *name = clock < ARRAY_SIZE(clocks) && clocks[clock] ? clocks[clock] : "unknown";

	text_format(out, "# clockid: %s (%u)\n# reference time: ", name, clock);
	print_time_of_day(time_of_day, false, out);
	buffer_put_string(out, " = ");
	put_seconds(time_of_day, false, out);
	buffer_put_string(out, " (TOD) = ");
	put_seconds(cursor_u64(&reading->in), true, out);
	text_format(out, " (%s)\n", name);
}

static void describe_hybrid_cpus(struct reading *reading)
{
	buffer_put_string(reading->out, "# hybrid cpu system:\n");
	for (uint64_t left = cursor_u32(&reading->in); next_item(reading, &left);) {
		put_string(reading, "# ", " cpu list : ");
		put_string(reading, "", "\n");
	}
}

static const struct feature_style {
	const char *name;
	void (*describe)(struct reading *reading);
	const char *
		label; /* without a function: for a single string, or a whole line if it ends one */
	bool is_long;
} styles[] = {
	[FEATURE_TRACING_DATA] = {.name = "TRACING_DATA"},
	[FEATURE_BUILD_ID] = {.name = "BUILD_ID"},
	[FEATURE_HOSTNAME] = {"HOSTNAME", .label = "# hostname : "},
	[FEATURE_OSRELEASE] = {"OSRELEASE", .label = "# os release : "},
	[FEATURE_VERSION] = {"VERSION", .label = "# perf version : "},
	[FEATURE_ARCH] = {"ARCH", .label = "# arch : "},
	[FEATURE_NRCPUS] = {"NRCPUS", .describe = describe_cpu_count},
	[FEATURE_CPUDESC] = {"CPUDESC", .label = "# cpudesc : "},
	[FEATURE_CPUID] = {"CPUID", .label = "# cpuid : "},
	[FEATURE_TOTAL_MEM] = {"TOTAL_MEM", .describe = describe_memory},
	[FEATURE_CMDLINE] = {"CMDLINE", .describe = describe_command_line},
	[FEATURE_EVENT_DESC] = {"EVENT_DESC", .describe = describe_events},
	[FEATURE_CPU_TOPOLOGY] = {"CPU_TOPOLOGY", describe_cpus, .is_long = true},
	[FEATURE_NUMA_TOPOLOGY] = {"NUMA_TOPOLOGY", describe_numa, .is_long = true},
	[FEATURE_BRANCH_STACK] = {"BRANCH_STACK",
				  .label = "# contains samples with branch stack\n"},
	[FEATURE_PMU_MAPPINGS] = {"PMU_MAPPINGS", .describe = describe_pmus},
	[FEATURE_GROUP_DESC] = {"GROUP_DESC", .describe = describe_groups},
	[FEATURE_AUXTRACE] = {"AUXTRACE",
			      .label = "# contains AUX area data (e.g. instruction trace)\n"},
	[FEATURE_STAT] = {"STAT", .label = "# contains stat data\n"},
	[FEATURE_CACHE] = {"CACHE", describe_caches, .is_long = true},
	[FEATURE_SAMPLE_TIME] = {"SAMPLE_TIME", .describe = describe_sample_times},
	[FEATURE_MEM_TOPOLOGY] = {"MEM_TOPOLOGY", describe_memory_nodes, .is_long = true},
	[FEATURE_CLOCKID] = {"CLOCKID", .describe = describe_clock_resolution},
	[FEATURE_DIR_FORMAT] = {.name = "DIR_FORMAT"},
	[FEATURE_BPF_PROG_INFO] = {.name = "BPF_PROG_INFO"},
	[FEATURE_BPF_BTF] = {.name = "BPF_BTF"},
	[FEATURE_COMPRESSED] = {"COMPRESSED", .describe = describe_compression},
	[FEATURE_CPU_PMU_CAPS] = {"CPU_PMU_CAPS", .describe = describe_cpu_capabilities},
	[FEATURE_CLOCK_DATA] = {"CLOCK_DATA", .describe = describe_clock},
	[FEATURE_HYBRID_TOPOLOGY] = {"HYBRID_TOPOLOGY", describe_hybrid_cpus, .is_long = true},
	[FEATURE_PMU_CAPS] = {"PMU_CAPS", .describe = describe_pmu_capabilities},
	[FEATURE_E_MACHINE] = {.name = "E_MACHINE"},
	[FEATURE_CLN_SIZE] = {.name = "CLN_SIZE"},
	[FEATURE_BOOT_ID] = {"BOOT_ID", .label = "# boot id : "},
};

const char *feature_name(uint64_t id)
{
	return id < ARRAY_SIZE(styles) ? styles[id].name : NULL;
}

void describe_feature(const struct stream_header *header, uint64_t id, struct span contents,
		      bool in_full, struct buffer *out)
{
	if (!feature_name(id))
		return;

	const struct feature_style *style = &styles[id];
	struct reading reading = {header, cursor_over(contents), out};
	size_t start = out->size;

	if (style->is_long && !in_full)
		text_format(out, "# %s info available, use -I to display\n", style->name);
	else if (style->describe)
		style->describe(&reading);
	else if (style->label && strchr(style->label, '\n'))
		buffer_put_string(out, style->label);
	else if (style->label)
		put_string(&reading, style->label, "\n");
	if (reading.in.failed) {
		out->size = start;
		text_format(out, "# %s info is too short to read\n", style->name);
	}
}

void describe_header(const struct stream_header *header, bool in_full, struct buffer *out)
{
	buffer_put_string(out, RULE);
	vector_for_each(writer, &header->writers) {
		buffer_put_string(out, "# written by : ");
		text_escaped(out, span_of_string(*writer));
		buffer_put_byte(out, '\n');
	}
	for (uint64_t id = 0; id < ARRAY_SIZE(styles); id++) {
		/* Every stream has events, whether or not it repeats them in a feature. */
		if (header->features[id].data || id == FEATURE_EVENT_DESC)
			describe_feature(header, id, header->features[id], in_full, out);
	}
	buffer_put_string(out, RULE "#\n");
}
