#include <inttypes.h>

#include "base/text.h"
#include "formats/text/describe.h"
#include "formats/text/prefix.h"
#include "stream/attr_text.h"
#include "stream/feature.h"

#define RULE "# ========\n"
#define METHOD_ZSTD 1

/* One feature being described. If it is too short, `in` fails and every loop ends. */
struct feature_printer {
	const struct stream_header *header;
	struct cursor in;
	struct buffer *out;
};

static void put_string(struct feature_printer *printer, const char *before, const char *after)
{
	buffer_put_string(printer->out, before);
	text_escaped(printer->out, feature_read_string(&printer->in));
	buffer_put_string(printer->out, after);
}

/* The count is untrusted, so the loop also ends with the bytes. */
static bool next_item(const struct feature_printer *printer, uint64_t *left)
{
	return cursor_left(&printer->in) && (*left)--;
}

static void put_list(struct feature_printer *printer, const char *before, const char *after)
{
	for (uint64_t left = cursor_u32(&printer->in); next_item(printer, &left);)
		put_string(printer, before, after);
}

static void put_seconds(uint64_t time, bool nanoseconds, struct buffer *out)
{
	text_format(out, "%" PRIu64 ".%0*" PRIu64, (uint64_t)(time / NS_PER_SECOND),
		    nanoseconds ? 9 : 6,
		    (uint64_t)(time % NS_PER_SECOND / (nanoseconds ? 1 : 1000)));
}

static void describe_cpu_count(struct feature_printer *printer)
{
	uint32_t available = cursor_u32(&printer->in);

	text_format(printer->out, "# nrcpus online : %u\n# nrcpus avail : %u\n",
		    cursor_u32(&printer->in), available);
}

static void describe_memory(struct feature_printer *printer)
{
	text_format(printer->out, "# total memory : %" PRIu64 " kB\n", cursor_u64(&printer->in));
}

static void describe_command_line(struct feature_printer *printer)
{
	buffer_put_string(printer->out, "# cmdline : ");
	put_list(printer, "", " ");
	buffer_put_byte(printer->out, '\n');
}

static void describe_events(struct feature_printer *printer)
{
	struct buffer *out = printer->out;

	vector_for_each(event, &printer->header->events) {
		buffer_put_string(out, "# event : name = ");
		text_escaped(out, span_of_string((*event)->name));
		buffer_put_string(out, ", ");
		vector_for_each(id, &(*event)->ids)
			text_format(out, "%s%" PRIu64,
				    id == (*event)->ids.items ? ", id = { " : ", ", *id);
		buffer_put_string(out, (*event)->ids.count ? " }" : "");
		attr_describe((*event)->attr_bytes, out);
		buffer_put_byte(out, '\n');
	}
}

static void skip_list(struct feature_printer *printer)
{
	for (uint64_t left = cursor_u32(&printer->in); next_item(printer, &left);)
		(void)feature_read_string(&printer->in);
}

/* Stored as sockets, threads, core ids, dies and die ids, but printed in another order. */
static void describe_cpus(struct feature_printer *printer)
{
	struct cursor counts = cursor_over(printer->header->features[FEATURE_NRCPUS]);
	uint32_t cpu_count = cursor_u32(&counts);

	put_list(printer, "# sibling sockets : ", "\n");

	struct feature_printer threads = *printer;

	skip_list(printer);

	struct cursor cores = cursor_over(cursor_array(&printer->in, cpu_count, 8));

	put_list(printer, "# sibling dies    : ", "\n");
	put_list(&threads, "# sibling threads : ", "\n");
	for (unsigned cpu = 0; cursor_left(&cores); cpu++) {
		text_format(printer->out, "# CPU %u: Core ID %d, ", cpu, (int)cursor_u32(&cores));
		if (cursor_left(&printer->in))
			text_format(printer->out, "Die ID %d, ", (int)cursor_u32(&printer->in));
		text_format(printer->out, "Socket ID %d\n", (int)cursor_u32(&cores));
	}
	printer->in.failed = threads.in.failed;
}

static void describe_numa(struct feature_printer *printer)
{
	for (uint64_t left = cursor_u32(&printer->in); next_item(printer, &left);) {
		uint32_t node = cursor_u32(&printer->in);
		uint64_t total = cursor_u64(&printer->in);

		text_format(printer->out,
			    "# node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB\n"
			    "# node%u cpu list : ",
			    node, total, cursor_u64(&printer->in), node);
		put_string(printer, "", "\n");
	}
}

static void describe_pmus(struct feature_printer *printer)
{
	const char *separator = "";

	buffer_put_string(printer->out, "# pmu mappings: ");
	for (uint64_t left = cursor_u32(&printer->in); next_item(printer, &left);
	     separator = ", ") {
		uint32_t type = cursor_u32(&printer->in);

		put_string(printer, separator, " = ");
		text_decimal(printer->out, type, 0);
	}
	buffer_put_string(printer->out, *separator ? "\n" : "not available\n");
}

static void describe_groups(struct feature_printer *printer)
{
	const struct stream_header *header = printer->header;

	for (uint64_t left = cursor_u32(&printer->in); next_item(printer, &left);) {
		struct span name = feature_read_string(&printer->in);
		uint64_t first = cursor_u32(&printer->in);
		uint64_t end = min_u64(first + cursor_u32(&printer->in), header->events.count);

		buffer_put_string(printer->out, "# group: ");
		if (!span_equal(name, span_of_string("{anon_group}")))
			text_escaped(printer->out, name);
		buffer_put_byte(printer->out, '{');
		for (uint64_t i = first; i < end; i++) {
			buffer_put_string(printer->out, i > first ? "," : "");
			text_escaped(printer->out, span_of_string(header->events.items[i]->name));
		}
		buffer_put_string(printer->out, "}\n");
	}
}

static void describe_caches(struct feature_printer *printer)
{
	struct buffer type = {0}, size = {0};

	buffer_put_string(printer->out, "# CPU cache info:\n");
	cursor_skip(&printer->in, sizeof(uint32_t)); /* version */
	for (uint64_t left = cursor_u32(&printer->in); next_item(printer, &left);) {
		uint32_t level = cursor_u32(&printer->in);

		cursor_skip(&printer->in, 3 * sizeof(uint32_t)); /* line size, sets and ways */
		type.size = size.size = 0;
		text_escaped(&type, feature_read_string(&printer->in));
		text_escaped(&size, feature_read_string(&printer->in));
		text_format(printer->out, "#  L%u %-15s %8s ", level, buffer_string(&type),
			    buffer_string(&size));
		put_string(printer, "[", "]\n");
	}
	buffer_free(&type);
	buffer_free(&size);
}

static void describe_sample_times(struct feature_printer *printer)
{
	uint64_t first = cursor_u64(&printer->in);
	uint64_t last = cursor_u64(&printer->in);

	buffer_put_string(printer->out, "# time of first sample : ");
	put_seconds(first, false, printer->out);
	buffer_put_string(printer->out, "\n# time of last sample : ");
	put_seconds(last, false, printer->out);
	text_format(printer->out, "\n# sample duration : %10.3f ms\n",
		    (double)(last - first) / NS_PER_MS);
}

/* The numbers of the bits that are set in an array of 64-bit words, as "0-3,8". */
static void describe_bitmap(struct span bitmap, struct buffer *out)
{
	const char *separator = "";
	size_t bits = bitmap.size * 8, start = 0;
	bool in_range = false;

	for (size_t bit = 0; bit <= bits; bit++) {
		size_t byte = HOST_IS_BIG_ENDIAN ? (bit / 8) ^ 7 : bit / 8;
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

static void describe_memory_nodes(struct feature_printer *printer)
{
	cursor_skip(&printer->in, sizeof(uint64_t)); /* version */

	uint64_t block_size = cursor_u64(&printer->in);
	uint64_t left = cursor_u64(&printer->in);

	text_format(printer->out, "# memory nodes (nr %" PRIu64 ", block size %#" PRIx64 "):\n",
		    left, block_size);
	while (next_item(printer, &left)) {
		uint64_t node = cursor_u64(&printer->in), size = 0;
		const char *unit = "BKMG";

		cursor_skip(&printer->in, sizeof(uint64_t));

		struct span blocks =
			cursor_array(&printer->in, (cursor_u64(&printer->in) + 63) / 64, 8);

		for (size_t i = 0; i < blocks.size; i++)
			size += block_size * __builtin_popcount(blocks.data[i]);
		for (; size / KIB > 1 && unit[1]; size /= KIB)
			unit++;
		text_format(printer->out, "#  %3" PRIu64 " [%" PRIu64 "%c]: ", node, size, *unit);
		describe_bitmap(blocks, printer->out);
		buffer_put_byte(printer->out, '\n');
	}
}

static void describe_clock_resolution(struct feature_printer *printer)
{
	text_format(printer->out, "# clockid frequency: %" PRIu64 " MHz\n",
		    cursor_u64(&printer->in) * 1000);
}

static void describe_compression(struct feature_printer *printer)
{
	cursor_skip(&printer->in, sizeof(uint32_t)); /* version */
	text_format(printer->out, "# compressed : %s",
		    cursor_u32(&printer->in) == METHOD_ZSTD ? "Zstd" : "Unknown");
	text_format(printer->out, ", level = %d", (int)cursor_u32(&printer->in));
	text_format(printer->out, ", ratio = %u\n", cursor_u32(&printer->in));
}

static void describe_capabilities(struct feature_printer *printer, struct span pmu)
{
	const char *separator = "";

	buffer_put_string(printer->out, "# ");
	text_escaped(printer->out, pmu);
	buffer_put_string(printer->out, " pmu capabilities: ");
	for (uint64_t left = cursor_u32(&printer->in); next_item(printer, &left);
	     separator = ", ") {
		put_string(printer, separator, "=");
		put_string(printer, "", "");
	}
	buffer_put_string(printer->out, *separator ? "\n" : "not available\n");
}

static void describe_cpu_capabilities(struct feature_printer *printer)
{
	describe_capabilities(printer, span_of_string("cpu"));
}

/* Each PMU's name comes after its capabilities. */
static void describe_pmu_capabilities(struct feature_printer *printer)
{
	for (uint64_t pmus = cursor_u32(&printer->in); next_item(printer, &pmus);) {
		struct feature_printer capabilities = *printer;

		for (uint64_t left = 2ULL * cursor_u32(&printer->in); next_item(printer, &left);)
			(void)feature_read_string(&printer->in);
		describe_capabilities(&capabilities, feature_read_string(&printer->in));
	}
}

static void describe_clock(struct feature_printer *printer)
{
	static const char *const clocks[12] = {[0] = "realtime",
					       [1] = "monotonic",
					       [4] = "monotonic_raw",
					       [7] = "boottime",
					       [11] = "tai"};
	struct buffer *out = printer->out;

	cursor_skip(&printer->in, sizeof(uint32_t)); /* version */

	uint32_t clock = cursor_u32(&printer->in);
	uint64_t time_of_day = cursor_u64(&printer->in);
	const char *name = clock < ARRAY_SIZE(clocks) && clocks[clock] ? clocks[clock] : "unknown";

	text_format(out, "# clockid: %s (%u)\n# reference time: ", name, clock);
	print_time_of_day(&(struct cached_date){0}, time_of_day, false, out);
	buffer_put_string(out, " = ");
	put_seconds(time_of_day, false, out);
	buffer_put_string(out, " (TOD) = ");
	put_seconds(cursor_u64(&printer->in), true, out);
	text_format(out, " (%s)\n", name);
}

static void describe_hybrid_cpus(struct feature_printer *printer)
{
	buffer_put_string(printer->out, "# hybrid cpu system:\n");
	for (uint64_t left = cursor_u32(&printer->in); next_item(printer, &left);) {
		put_string(printer, "# ", " cpu list : ");
		put_string(printer, "", "\n");
	}
}

static const struct feature_style {
	const char *name;
	void (*describe)(struct feature_printer *printer);
	/* Or else a whole line, if it ends in a newline, or the label of a single string. */
	const char *label;
	bool is_long; /* printed only with -I */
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
	struct feature_printer printer = {header, cursor_over(contents), out};
	size_t start = out->size;

	if (style->is_long && !in_full)
		text_format(out, "# %s info available, use -I to display\n", style->name);
	else if (style->describe)
		style->describe(&printer);
	else if (style->label && strchr(style->label, '\n'))
		buffer_put_string(out, style->label);
	else if (style->label)
		put_string(&printer, style->label, "\n");
	if (printer.in.failed) {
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
