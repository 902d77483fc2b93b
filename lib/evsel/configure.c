/* Completes each attr from its event_config and the command line, as perf does. */
#include <inttypes.h>
#include <sys/auxv.h>

#include "base/diag.h"
#include "evsel/auxtrace.h"
#include "evsel/probes.h"
#include "evsel/topdown.h"
#include "sys/perf_event.h"

#define DEFAULT_FREQUENCY 4000
#define DEFAULT_STACK_SIZE 8192
#define ARM64_LINK_REGISTER 30

/* The registers that an unwinder may need. The kernel refuses x86-64's data segment registers. */
#if defined(__x86_64__)
#define UNWIND_REGISTERS 0xff0fffULL
#elif defined(__i386__) || defined(__arm__)
#define UNWIND_REGISTERS 0xffffULL
#elif defined(__aarch64__)
#define UNWIND_REGISTERS                                                                           \
	(0x1ffffffffULL | (getauxval(AT_HWCAP) & HWCAP_SVE ? SVE_WIDTH_REGISTER : 0))
#elif defined(__riscv)
#define UNWIND_REGISTERS 0xffffffffULL
#else
#define UNWIND_REGISTERS 0
#endif

static bool decide(enum tristate tristate, bool otherwise)
{
	return tristate == TRISTATE_UNSET ? otherwise : tristate == TRISTATE_YES;
}

static bool starts_at_exec(const struct sampling *sampling)
{
	return sampling->launches && !sampling->attaches && !sampling->per_cpu;
}

static bool has_payload(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT ||
	       attr_is_software(attr, PERF_COUNT_SW_BPF_OUTPUT);
}

static void set_rate(struct evsel *evsel, const struct sampling *sampling)
{
	struct perf_event_attr *attr = &evsel->attr;
	const struct sampling *own = &evsel->config->own;
	const struct sampling *chosen = own->period || own->frequency ? own : sampling;
	bool samples_each = has_payload(attr) || attr->type == PERF_TYPE_BREAKPOINT;

	attr->freq = chosen->frequency || (!chosen->period && !samples_each);
	attr->sample_period =
		attr->freq ? (chosen->frequency ?: DEFAULT_FREQUENCY) : (chosen->period ?: 1);
	/* With PERF_SAMPLE_PERIOD, the kernel samples every hit of a tracepoint, whatever -c is. */
	if (attr->freq || sampling->sample_period || (has_payload(attr) && !own->period))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void set_fields(struct evsel *evsel, const struct sampling *sampling)
{
	struct perf_event_attr *attr = &evsel->attr;
	bool raw = has_payload(attr) || sampling->raw_samples;
	const struct {
		bool wanted;
		uint64_t bits;
	} fields[] = {
		{true, PERF_SAMPLE_IP | PERF_SAMPLE_TID},
		{decide(evsel->config->time, true), PERF_SAMPLE_TIME},
		{raw, PERF_SAMPLE_RAW},
		{raw || sampling->sample_cpu || sampling->per_cpu, PERF_SAMPLE_CPU},
		{sampling->data_addresses, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC},
		{sampling->weights, PERF_SAMPLE_WEIGHT_STRUCT},
		{sampling->cgroups, PERF_SAMPLE_CGROUP},
		{sampling->physical_addresses, PERF_SAMPLE_PHYS_ADDR},
		{sampling->data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE},
		{sampling->code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE},
		{evsel->config->reads_values, PERF_SAMPLE_READ},
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		attr->sample_type |= fields[i].wanted ? fields[i].bits : 0;
	attr->branch_sample_type =
		(evsel->config->chose_branches ? &evsel->config->own : sampling)->branch_filter;
	if (attr->branch_sample_type)
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
}

static bool set_stack_dump(struct evsel *evsel, const struct sampling *sampling)
{
	struct perf_event_attr *attr = &evsel->attr;

	/* ADDR turns on mmap_data, and stock perf finds unwind tables through those mappings. */
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_ADDR |
			     PERF_SAMPLE_DATA_SRC;
	attr->sample_regs_user = UNWIND_REGISTERS;
	attr->sample_stack_user =
		evsel->config->own.stack_size ?: sampling->stack_size ?: DEFAULT_STACK_SIZE;
	evsel->trims_stacks =
		(evsel->config->own.stack_size ? &evsel->config->own : sampling)->trims_stacks;
	attr->exclude_callchain_user = 1;
	if (!attr->sample_regs_user)
		diag_fail("%s: no stack dumps on this architecture; use --call-graph fp",
			  evsel->name);
	return attr->sample_regs_user != 0;
}

static bool set_branch_call_stack(struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->attr;

	if (attr->branch_sample_type) {
		diag_fail("%s: --call-graph lbr uses the branch stack; leave out -b and -j",
			  evsel->name);
		return false;
	}
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				   PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES |
				   PERF_SAMPLE_BRANCH_HW_INDEX;
	return true;
}

static bool set_call_graph(struct evsel *evsel, const struct sampling *sampling)
{
	const struct event_config *config = evsel->config;
	enum call_graph mode = (config->chose_call_graph ? &config->own : sampling)->call_graph;

	if (mode == CALL_GRAPH_NONE && config->own.max_stack && !config->chose_call_graph)
		mode = CALL_GRAPH_FP;
	if (mode == CALL_GRAPH_NONE)
		return true;
	evsel->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	evsel->attr.sample_max_stack = (uint16_t)(config->own.max_stack ?: sampling->max_stack);
	evsel->attr.exclude_callchain_kernel = sampling->user_callchains;
	evsel->attr.exclude_callchain_user = sampling->kernel_callchains;
	/* The function tracer may not touch user memory. */
	if (config->system && !strcmp(config->system, "ftrace") &&
	    !strcmp(config->name, "function")) {
		evsel->attr.exclude_callchain_user = 1;
		return true;
	}
	if (mode == CALL_GRAPH_DWARF)
		return set_stack_dump(evsel, sampling);
	if (mode == CALL_GRAPH_LBR)
		return set_branch_call_stack(evsel);
#ifdef __aarch64__
	/* A leaf function makes no frame, so only the link register knows its caller. */
	evsel->attr.sample_type |= PERF_SAMPLE_REGS_USER;
	evsel->attr.sample_regs_user = 1ULL << ARM64_LINK_REGISTER;
#endif
	return true;
}

/*
 * With a fixed period, Intel's driver leaves precise samples in the CPU's buffer until it is full,
 * which can be many rounds later. It does not if the event asks for a wake-up every so many
 * samples.
 */
static void prevent_pebs_batches(struct perf_event_attr *attr)
{
#if defined(__x86_64__) || defined(__i386__)
	if (attr->precise_ip && !attr->freq && !attr->aux_output)
		attr->wakeup_events = INT32_MAX;
#else
	(void)attr;
#endif
}

static bool configure_sampler(struct evsel *evsel, const struct sampling *sampling)
{
	struct perf_event_attr *attr = &evsel->attr;

	attr->sample_id_all = 1;
	attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
	attr->write_backward = decide(evsel->config->overwrite, sampling->overwrite);
	attr->use_clockid = sampling->use_clock;
	attr->clockid = sampling->use_clock ? sampling->clock : 0;
	if (evsel->config->reads_values) {
		/* Inherited counters would mix several threads' running totals under one id. */
		attr->inherit = 0;
		attr->read_format |= evsel->leader >= 0 ? PERF_FORMAT_GROUP : 0;
	}
	set_rate(evsel, sampling);
	set_fields(evsel, sampling);
	prevent_pebs_batches(attr);
	if (evsel->trace)
		auxtrace_configure(evsel, sampling);
	return evsel->trace || set_call_graph(evsel, sampling);
}

static void configure_counter(struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->attr;

	/* sample_type stays 0: otherwise perf script wants samples, and refuses the stream. */
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (evsel->leader >= 0)
		attr->read_format |= PERF_FORMAT_ID | PERF_FORMAT_GROUP;
	if (!evsel->unit && (attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
			     attr_is_software(attr, PERF_COUNT_SW_TASK_CLOCK))) {
		evsel->unit = "msec";
		evsel->scale = 1e-6;
	}
}

/* Under :S only one event samples, and readers make the others' samples from its values. */
static void follow_sampler(struct evlist *list, size_t index)
{
	struct evsel *evsels = list->evsels.items;
	int leader = evsels[index].leader;

	if (leader < 0 || !evsels[leader].config->reads_values)
		return;

	struct perf_event_attr *attr = &evsels[index].attr;
	struct perf_event_attr *sampler = &evsels[group_sampler(list, (size_t)leader)].attr;

	sampler->inherit = 0;
	sampler->sample_type |= PERF_SAMPLE_READ;
	sampler->read_format |= PERF_FORMAT_GROUP;
	if (attr == sampler)
		return;
	attr->freq = 0;
	attr->sample_period = 0;
	attr->wakeup_events = 0;
	attr->inherit = 0;
	attr->sample_type = sampler->sample_type;
	attr->read_format = sampler->read_format;
	attr->branch_sample_type = sampler->branch_sample_type;
	attr->sample_regs_user = sampler->sample_regs_user;
}

static bool configure_evsel(struct evlist *list, size_t index, const struct sampling *sampling)
{
	struct evsel *evsel = &list->evsels.items[index];
	struct perf_event_attr *attr = &evsel->attr;
	bool is_member = evlist_is_member(list, index);

	attr->disabled = !is_member;
	attr->enable_on_exec = !is_member && starts_at_exec(sampling) && !sampling->starts_disabled;
	attr->inherit = decide(evsel->config->inherit, !sampling->no_inherit);
	if (!evsel->config->chose_privilege && (sampling->all_user || sampling->all_kernel)) {
		attr->exclude_kernel = sampling->all_user;
		attr->exclude_user = sampling->all_kernel;
		evsel->config->chose_privilege = true;
	}
	if (sampling->guests && !evsel->config->chose_guest) {
		attr->exclude_guest = 0;
		evsel->config->chose_guest = true;
	}
	if (sampling->counting) {
		configure_counter(evsel);
		return true;
	}
	if (evsel->config->max_precision)
		attr->precise_ip = 3;
	return configure_sampler(evsel, sampling);
}

static size_t count_timed(const struct evlist *list)
{
	size_t count = 0;

	vector_for_each(evsel, &list->evsels)
		count += (evsel->attr.sample_type & PERF_SAMPLE_TIME) != 0;
	return count;
}

static bool needs_dummy(const struct evlist *list, const struct sampling *sampling)
{
	const struct evsel *first = &list->evsels.items[0];

	if (sampling->per_cpu || sampling->starts_disabled || first->attr.write_backward ||
	    (!(first->attr.sample_type & PERF_SAMPLE_TIME) && count_timed(list)))
		return true;
	vector_for_each(evsel, &list->evsels) {
		if (evsel->trace || evsel->attr.inherit > first->attr.inherit)
			return true;
		if (first->cpus && (!evsel->cpus || strcmp(evsel->cpus, first->cpus)))
			return true;
	}
	return false;
}

static struct evsel *add_dummy(struct evlist *list, const struct sampling *sampling)
{
	bool timed = count_timed(list);
	struct evsel *dummy =
		evlist_append(list, "dummy:HG", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct sampling plain = {
		.period = 1,
		.use_clock = sampling->use_clock,
		.clock = sampling->clock,
		.sample_cpu = sampling->sample_cpu || sampling->per_cpu,
	};

	/* Readers queue records that have a time, so samples without one would overtake them. */
	dummy->config->time = timed ? TRISTATE_YES : TRISTATE_NO;
	(void)configure_sampler(dummy, &plain);
	dummy->attr.exclude_guest = 0;
	dummy->attr.disabled = 1;
	dummy->attr.enable_on_exec = starts_at_exec(sampling);
	vector_for_each(evsel, &list->evsels)
		dummy->attr.inherit |= evsel->attr.inherit;
	return dummy;
}

static void add_side_band(struct evlist *list, const struct sampling *sampling)
{
	struct perf_event_attr *attr = needs_dummy(list, sampling)
					       ? &add_dummy(list, sampling)->attr
					       : &list->evsels.items[0].attr;

	attr->mmap = attr->mmap2 = 1;
	/*
	 * Some kernels leave the build-id flag set for the next listener, which can crash its perf.
	 * A CPU-wide event comes before every task's, so the recorder reads those ids by itself.
	 */
	attr->build_id = !sampling->per_cpu;
	attr->comm = attr->comm_exec = attr->task = 1;
	attr->ksymbol = attr->bpf_event = 1;
	attr->context_switch = sampling->switch_events;
	attr->namespaces = sampling->namespaces;
	attr->cgroup = sampling->cgroups;
	vector_for_each(evsel, &list->evsels) {
		attr->mmap_data |= (evsel->attr.sample_type & PERF_SAMPLE_ADDR) != 0;
		attr->text_poke |= evsel->trace == AUXTRACE_INTEL_PT && !evsel->attr.exclude_kernel;
	}
}

/* If sample_type differs among events, readers need IDENTIFIER, which has a fixed place. */
static void add_ids(struct evlist *list, const struct sampling *sampling)
{
	uint64_t id = sampling->sample_identifier ? PERF_SAMPLE_IDENTIFIER : PERF_SAMPLE_ID;

	vector_for_each(evsel, &list->evsels) {
		if (evsel->attr.sample_type != list->evsels.items[0].attr.sample_type)
			id = PERF_SAMPLE_IDENTIFIER;
	}
	vector_for_each(evsel, &list->evsels)
		evsel->attr.sample_type |= id;
}

static bool options_agree(const struct sampling *sampling)
{
	if (sampling->frequency && sampling->period)
		diag_fail("-F and -c both set how often to sample; give only one");
	else if (sampling->all_user && sampling->all_kernel)
		diag_fail("--all-user and --all-kernel exclude each other; give only one");
	else if (sampling->user_callchains && sampling->kernel_callchains)
		diag_fail(
			"--user-callchains and --kernel-callchains exclude each other; give only one");
	else if (sampling->period > INT64_MAX)
		diag_fail("-c: the period is too large; the maximum is %" PRId64, INT64_MAX);
	else
		return true;
	return false;
}

bool evlist_configure(struct evlist *list, const struct sampling *chosen)
{
	struct sampling completed = *chosen, *sampling = &completed;

	if (!options_agree(sampling) ||
	    (!list->evsels.count && !evlist_add_default(list, sampling)) ||
	    !auxtrace_prepare(list, sampling) || !evlist_install_probes(list, sampling))
		return false;
	evlist_break_groups(list);
	for (size_t i = 0; i < list->evsels.count; i++) {
		if (!configure_evsel(list, i, sampling))
			return false;
	}
	if (!sampling->counting) {
		for (size_t i = 0; i < list->evsels.count; i++)
			follow_sampler(list, i);
		if (count_timed(list) && count_timed(list) < list->evsels.count)
			diag_warn(
				"samples with time=0 cannot be ordered among the other events, so "
				"their names may be missing or out of date");
		add_side_band(list, sampling);
		add_ids(list, sampling);
	}
	vector_for_each(evsel, &list->evsels)
		evsel_show("asking for", evsel);
	return true;
}
