#include "evsel/auxtrace.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/text.h"
#include "sys/perf_event.h"

#define CPUMSF_DIAGNOSTIC 0xbd000
#define CPUMSF_PAGES_PER_4000_HZ 128
#define PT_PREFERRED_PERIOD 3
#define SPE_LEAST_INTERVAL 4096 /* the largest minimum that the architecture allows */

static enum auxtrace_kind kind_of(const struct pmu *pmu)
{
	static const char *const names[] = {[AUXTRACE_INTEL_PT] = "intel_pt",
					    [AUXTRACE_INTEL_BTS] = "intel_bts",
					    [AUXTRACE_CORESIGHT] = "cs_etm",
					    [AUXTRACE_ARM_SPE] = "arm_spe*",
					    [AUXTRACE_HISI_PTT] = "hisi_ptt*"};

	for (size_t kind = 0; kind < ARRAY_SIZE(names); kind++) {
		if (names[kind] && !fnmatch(names[kind], pmu->name, 0))
			return kind;
	}
	return AUXTRACE_NONE;
}

/* The terms of these PMUs are runs of adjacent bits in config. */
static void set_term(struct evsel *evsel, const char *name, uint64_t value)
{
	uint64_t mask = pmu_config_mask(evsel->config->pmu, name);

	evsel->attr.config |= value * (mask & -mask) & mask;
}

static uint64_t term_value(const struct evsel *evsel, const char *name)
{
	uint64_t mask = pmu_config_mask(evsel->config->pmu, name);

	return mask ? (evsel->attr.config & mask) / (mask & -mask) : 0;
}

/* The largest allowed value that is at most the preferred one, or else the smallest. */
static uint64_t pick_period(uint64_t allowed)
{
	uint64_t low = allowed & ((2 << PT_PREFERRED_PERIOD) - 1);

	return low ? 63 - __builtin_clzll(low) : allowed ? __builtin_ctzll(allowed) : 0;
}

static void set_pt_defaults(struct evsel *evsel)
{
	const struct pmu *pmu = evsel->config->pmu;

	set_term(evsel, "pt", 1);
	set_term(evsel, "branch", 1);
	set_term(evsel, "tsc", 1);
	if (pmu_number(pmu, 16, "caps/mtc")) {
		set_term(evsel, "mtc", 1);
		set_term(evsel, "mtc_period", pick_period(pmu_number(pmu, 16, "caps/mtc_periods")));
	}
	if (pmu_number(pmu, 16, "caps/psb_cyc"))
		set_term(evsel, "psb_period", pick_period(pmu_number(pmu, 16, "caps/psb_periods")));
}

void auxtrace_set_defaults(struct evsel *evsel)
{
	evsel->trace = kind_of(evsel->config->pmu);
	if (evsel->trace == AUXTRACE_INTEL_PT) {
		set_pt_defaults(evsel);
	} else if (evsel->trace == AUXTRACE_ARM_SPE) {
		set_term(evsel, "ts_enable", 1);
	} else if (evsel->trace == AUXTRACE_CORESIGHT) {
		set_term(evsel, "contextid", 1);
		set_term(evsel, "timestamp", 1);
	}
}

bool auxtrace_set_sink(struct evsel *evsel, const char *name)
{
	const struct pmu *pmu = evsel->config->pmu;

	evsel->attr.config2 = pmu_number(pmu, 16, "sinks/%s", name);
	if (!evsel->attr.config2)
		diag_fail("%s: there is no sink %s; see /sys/bus/event_source/devices/%s/sinks",
			  evsel->name, name, pmu->name);
	return evsel->attr.config2;
}

/* cpum_sf also takes ordinary samples, and answers to a raw event too. */
static void recognize_cpumsf(struct evlist *list, struct evsel *evsel)
{
	if (evsel->attr.config != CPUMSF_DIAGNOSTIC)
		return;

	pmu_list found = pmus_matching(&list->sources->pmus, "cpum_sf");

	if (found.count &&
	    (evsel->attr.type == PERF_TYPE_RAW || evsel->config->pmu == found.items[0])) {
		evsel->trace = AUXTRACE_S390_CPUMSF;
		evsel->config->pmu = found.items[0];
	}
	vector_free(&found);
}

static bool pt_term_is_allowed(const struct evsel *evsel, const char *term, const char *caps)
{
	uint64_t value = term_value(evsel, term);
	uint64_t allowed = pmu_number(evsel->config->pmu, 16, "caps/%s", caps) | 1;
	struct buffer values = {0};

	if (value < 64 && allowed >> value & 1)
		return true;
	for (; allowed; allowed &= allowed - 1)
		text_format(&values, " %d", __builtin_ctzll(allowed));
	diag_fail("%s: this processor does not allow %s=%" PRIu64 "; choose among%s", evsel->name,
		  term, value, buffer_string(&values));
	buffer_free(&values);
	return false;
}

static const char *find_conflict(const struct evsel *evsel, const struct evsel *first,
				 const struct sampling *sampling)
{
	bool has_own_clock =
		evsel->trace != AUXTRACE_S390_CPUMSF && evsel->trace != AUXTRACE_HISI_PTT;

	/* A machine with two kinds of core has an SPE for each. */
	if (evsel != first && (evsel->trace != AUXTRACE_ARM_SPE || evsel->trace != first->trace ||
			       evsel->config->pmu == first->config->pmu))
		return "a recording can have only one event of hardware trace";
	if (sampling->counting)
		return "hardware trace has no counts; leave out --stat";
	if (sampling->overwrite || evsel->config->overwrite == TRISTATE_YES)
		return "hardware trace does not work with --overwrite; -S keeps the newest trace";
	if (sampling->use_clock && has_own_clock)
		return "its timestamps convert only to perf's own clock; leave out -k";
	if (evsel->trace == AUXTRACE_INTEL_BTS && !sampling->per_thread)
		return "it has no timestamps, so each thread needs its own ring; add --per-thread";
	if (evsel->trace == AUXTRACE_HISI_PTT && !sampling->per_cpu)
		return "it traces a PCIe link, not a task; add -a";
	if (sampling->snapshots && !has_own_clock)
		return "this kind of trace has no snapshots; leave out -S";
	return NULL;
}

static bool check(const struct evsel *evsel, const struct evsel *first,
		  const struct sampling *sampling)
{
	const char *conflict = find_conflict(evsel, first, sampling);

	if (conflict)
		diag_fail("%s: %s", evsel->name, conflict);
	return !conflict && (evsel->trace != AUXTRACE_INTEL_PT ||
			     (pt_term_is_allowed(evsel, "mtc_period", "mtc_periods") &&
			      pt_term_is_allowed(evsel, "psb_period", "psb_periods") &&
			      pt_term_is_allowed(evsel, "cyc_thresh", "cycle_thresholds")));
}

bool auxtrace_prepare(struct evlist *list, struct sampling *sampling)
{
	const struct evsel *first = NULL;

	vector_for_each(evsel, &list->evsels) {
		recognize_cpumsf(list, evsel);
		if (!evsel->trace)
			continue;
		first = first ?: evsel;
		if (!check(evsel, first, sampling))
			return false;
	}
	if (!first) {
		if (sampling->snapshots || sampling->aux_size)
			diag_fail("%s is for hardware trace; add an event such as -e intel_pt//u",
				  sampling->snapshots ? "-S" : "the second size of -m");
		return !sampling->snapshots && !sampling->aux_size;
	}
	sampling->sample_identifier = true;
	/* A ring of a CPU holds the trace of many threads, and switches tell them apart. */
	if (!sampling->per_thread) {
		sampling->sample_cpu = true;
		sampling->switch_events |=
			first->trace != AUXTRACE_S390_CPUMSF && first->trace != AUXTRACE_HISI_PTT;
	}
	return true;
}

static uint64_t default_size(const struct evsel *evsel, const struct sampling *sampling)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), size = page, wanted = 128 * KIB;
	uint64_t hertz = evsel->attr.freq ? evsel->attr.sample_freq : 0;

	if (sampling->snapshot_size)
		wanted = sampling->snapshot_size;
	else if (evsel->trace == AUXTRACE_HISI_PTT)
		wanted = 16 * MIB;
	else if (evsel->trace == AUXTRACE_S390_CPUMSF)
		wanted = CPUMSF_PAGES_PER_4000_HZ * page * max_u64(min_u64(hertz, MIB) / 4000, 1);
	else if (perf_event_capable() || perf_event_paranoid() < 0)
		wanted = 4 * MIB;
	while (size < wanted)
		size *= 2;
	return size;
}

void auxtrace_configure(struct evsel *evsel, const struct sampling *sampling)
{
	struct perf_event_attr *attr = &evsel->attr;

	/* -F and -c are for the events that sample, of which SPE and cpum_sf are two. */
	if (evsel->trace == AUXTRACE_ARM_SPE) {
		if (attr->freq)
			attr->sample_period =
				pmu_number(evsel->config->pmu, 10, "caps/min_interval")
					?: SPE_LEAST_INTERVAL;
		/* perf's decoder gives its samples only the fields that this event has. */
		attr->sample_type |= PERF_SAMPLE_DATA_SRC |
				     (term_value(evsel, "pa_enable") ? PERF_SAMPLE_PHYS_ADDR : 0);
	} else if (evsel->trace != AUXTRACE_S390_CPUMSF) {
		attr->sample_period = 1;
	}
	if (evsel->trace != AUXTRACE_S390_CPUMSF) {
		attr->freq = 0;
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	}
	if (evsel->trace == AUXTRACE_INTEL_PT && !evsel->config->chose_guest)
		attr->exclude_guest = 0;
	evsel->aux_size = sampling->aux_size ?: default_size(evsel, sampling);
	evsel->snapshots = sampling->snapshots;
	if (evsel->trace == AUXTRACE_INTEL_PT && !sampling->snapshots)
		attr->aux_watermark = (uint32_t)min_u64(evsel->aux_size / 4, UINT32_MAX);
}
