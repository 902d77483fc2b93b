#include "record/auxtrace_info.h"

#include <fcntl.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "base/parse.h"
#include "base/text.h"
#include "evsel/pmu.h"
#include "stream/encode.h"
#include "stream/feature.h"

#define CORESIGHT_VERSION 1
#define CORESIGHT_MAGIC(byte) ((byte)*UINT64_C(0x0101010101010101))
#define ETE_ARCHITECTURE 0x5a13 /* the low half of TRCDEVARCH */
#define SWITCHES_OF_TASKS 2
#define SWITCHES_OF_CPUS 3
/* These parts of the control page came with Linux 5.9. The flag is a C bit field. */
#define TIME_CYCLES_WORD 10
#define CAP_USER_TIME_SHORT (1ULL << (HOST_IS_BIG_ENDIAN ? 63 - 5 : 5))

struct time_conversion {
	uint64_t shift, mult, zero, cycles, mask;
	uint8_t has_zero, is_short, reserved[6];
};

static void put_cpuid_text(struct buffer *out)
{
#if defined(__x86_64__) || defined(__i386__)
	unsigned vendor[3], version, unused[3];

	__cpuid(0, version, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, version, unused[0], unused[1], unused[2]);

	unsigned family = version >> 8 & 15, model = version >> 4 & 15;

	text_format(out, "%.12s,%u,%u,%u", (const char *)vendor,
		    family + (family == 15 ? version >> 20 & 255 : 0),
		    model + (family >= 6 ? version >> 12 & 0xf0 : 0), version & 15);
#elif defined(__s390__)
	const char *type = strstr(fs_read(out, "/proc/sysinfo") ?: "", "\nType:");
	unsigned long machine = type ? strtoul(type + strlen("\nType:"), NULL, 10) : 0;

	out->size = 0;
	text_format(out, "IBM,%lu", machine);
#else
	(void)fs_read(out, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
#endif
}

static void put_cpuid(struct buffer *out)
{
	struct buffer text = {0}, contents = {0};

	put_cpuid_text(&text);
	feature_put_string(&contents, buffer_span(&text));

	struct record record = encode_feature(&text, FEATURE_CPUID, buffer_span(&contents));

	buffer_put_span(out, record_bytes(&record));
	buffer_free(&text);
	buffer_free(&contents);
}

/* The kernel updates the page under a sequence lock. */
static struct time_conversion read_conversion(const volatile struct perf_event_mmap_page *page)
{
	const volatile uint64_t *words = (const volatile uint64_t *)page;
	struct time_conversion conversion;
	uint32_t sequence;

	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		conversion = (struct time_conversion){
			.shift = page->time_shift,
			.mult = page->time_mult,
			.zero = page->time_zero,
			.cycles = words[TIME_CYCLES_WORD],
			.mask = words[TIME_CYCLES_WORD + 1],
			.has_zero = page->cap_user_time_zero,
			.is_short = !!(page->capabilities & CAP_USER_TIME_SHORT)};
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (sequence & 1 || page->lock != sequence);
	return conversion;
}

#define PUT_WORDS(out, ...)                                                                        \
	buffer_put(out, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static void put_pt_words(const struct evsel *evsel, const struct sampling *sampling,
			 struct buffer *out)
{
	const struct pmu *pmu = evsel_pmu(evsel);
	char *ratio = fs_text(AT_FDCWD, "%s/tsc_art_ratio", pmu->path);
	const char *at = ratio ?: "", *filter = evsel->filter ?: "";
	uint64_t numerator = 0, denominator = 0;
	uint64_t switches = sampling->per_cpu ? SWITCHES_OF_CPUS : SWITCHES_OF_TASKS;

	if (scan_decimal(&at, UINT32_MAX, &numerator) && scan_char(&at, ':'))
		(void)scan_decimal(&at, UINT32_MAX, &denominator);
	free(ratio);
	PUT_WORDS(out, pmu_config_mask(pmu, "tsc"), pmu_config_mask(pmu, "noretcomp"),
		  sampling->per_thread ? 0 : switches, evsel->snapshots, !sampling->per_thread,
		  pmu_config_mask(pmu, "mtc"), pmu_config_mask(pmu, "mtc_period"), numerator,
		  denominator, pmu_config_mask(pmu, "cyc"),
		  pmu_number(pmu, 10, "max_nonturbo_ratio"), strlen(filter));
	if (*filter)
		encode_string(out, filter);
	PUT_WORDS(out, pmu_number(pmu, 16, "caps/event_trace"));
}

/* The value that the driver will give TRCCONFIGR, which sysfs cannot show beforehand. */
static uint64_t etm4_configuration(uint64_t config)
{
	static const uint64_t register_bits[] = {[8] = 1 << 3,            /* branch_broadcast */
						 [12] = 1 << 4,           /* cycacc */
						 [14] = 1 << 6,           /* contextid1 */
						 [15] = 1 << 7 | 1 << 15, /* contextid2 */
						 [28] = 1 << 11,          /* timestamp */
						 [29] = 1 << 12};         /* retstack */
	uint64_t value = 0;

	for (size_t bit = 0; bit < ARRAY_SIZE(register_bits); bit++)
		value |= config >> bit & 1 ? register_bits[bit] : 0;
	return value;
}

static void put_coresight_cpu(const struct evsel *evsel, int cpu, struct buffer *out)
{
#define REGISTER(name) pmu_number(pmu, 16, "cpu%d/" name, cpu)
	const struct pmu *pmu = evsel_pmu(evsel);
	uint64_t architecture = REGISTER("mgmt/trcdevarch");
	bool is_ete = (uint16_t)architecture == ETE_ARCHITECTURE;
	/* A kernel that hands out trace ids says so in AUX_OUTPUT_HW_ID records. */
	uint64_t trace_id = 0x10 + 2 * (uint64_t)cpu;

	if (!REGISTER("trcidr/trcidr0")) {
		PUT_WORDS(out, CORESIGHT_MAGIC(0x30), cpu, 4, evsel->attr.config, trace_id,
			  REGISTER("mgmt/etmccer"), REGISTER("mgmt/etmidr"));
		return;
	}
	PUT_WORDS(out, CORESIGHT_MAGIC(is_ete ? 0x50 : 0x40), cpu, 8 + is_ete,
		  etm4_configuration(evsel->attr.config), trace_id, REGISTER("trcidr/trcidr0"),
		  REGISTER("trcidr/trcidr1"), REGISTER("trcidr/trcidr2"),
		  REGISTER("trcidr/trcidr8"), REGISTER("mgmt/trcauthstatus"));
	if (is_ete)
		PUT_WORDS(out, architecture);
	PUT_WORDS(out, REGISTER("ts_source"));
#undef REGISTER
}

static void put_coresight_words(const struct planned_event *planned, struct buffer *out)
{
	const struct evsel *evsel = planned_evsel(planned);
	const number_set *cpus = &planned->cpus;
	number_set online = {0};

	if (cpus->items[0] < 0) {
		procfs_online_cpus(&online);
		cpus = &online;
	}
	PUT_WORDS(out, CORESIGHT_VERSION, (uint64_t)evsel->attr.type << 32 | cpus->count,
		  evsel->snapshots);
	vector_for_each(cpu, cpus)
		put_coresight_cpu(evsel, *cpu, out);
	vector_free(&online);
}

void auxtrace_describe(const struct aux_area *area, const struct settings *settings,
		       struct buffer *out)
{
	const struct evsel *evsel = planned_evsel(area->owner->planned);
	struct time_conversion conversion = read_conversion(area->control);

	put_cpuid(out);

	size_t start = encode_begin(out, RECORD_TIME_CONV, 0);

	buffer_put(out, &conversion, sizeof(conversion));
	encode_end(out, start);
	start = encode_begin(out, RECORD_AUXTRACE_INFO, 0);
	buffer_put_u32(out, evsel->trace);
	buffer_put_u32(out, 0);
	if (evsel->trace == AUXTRACE_CORESIGHT)
		put_coresight_words(area->owner->planned, out);
	else if (evsel->trace != AUXTRACE_S390_CPUMSF)
		PUT_WORDS(out, evsel->attr.type);
	if (evsel->trace == AUXTRACE_INTEL_PT || evsel->trace == AUXTRACE_INTEL_BTS)
		PUT_WORDS(out, conversion.shift, conversion.mult, conversion.zero,
			  conversion.has_zero);
	if (evsel->trace == AUXTRACE_INTEL_PT)
		put_pt_words(evsel, &settings->sampling, out);
	else if (evsel->trace == AUXTRACE_INTEL_BTS)
		PUT_WORDS(out, evsel->snapshots);
	else if (evsel->trace == AUXTRACE_ARM_SPE)
		PUT_WORDS(out, !settings->sampling.per_thread);
	encode_end(out, start);
}
