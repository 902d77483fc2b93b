/* The arguments of -F, --call-graph, -j and -k. */
#include <strings.h>
#include <time.h>

#include "evsel/evsel.h"
#include "sys/perf_event.h"

struct named_value {
	const char *name;
	uint64_t value;
};

/* `table` ends with a NULL name. */
static const struct named_value *find(const struct named_value *table, const char *name,
				      size_t size)
{
	for (; table->name; table++) {
		if (strlen(table->name) == size && !strncasecmp(table->name, name, size))
			return table;
	}
	return NULL;
}

const char *sampling_parse_frequency(void *target, const char *argument)
{
	struct sampling *sampling = target;

	if (!strcmp(argument, "max"))
		sampling->frequency = perf_event_max_sample_rate();
	else if (!parse_number(argument, &sampling->frequency) || !sampling->frequency)
		return "expected a number of samples per second above zero, or max";
	return NULL;
}

const char *sampling_parse_stack_size(struct sampling *sampling, const char *argument)
{
	uint64_t size;

	sampling->trims_stacks = !strcmp(argument, "max");
	if (sampling->trims_stacks)
		size = RECORD_MAX_SIZE;
	else if (!parse_number(argument, &size) || !size || size > RECORD_MAX_SIZE)
		return "expected a stack size from 8 to 65528 bytes, or max";
	sampling->stack_size = (uint32_t)round_up_8(size);
	return NULL;
}

const char *sampling_parse_max_stack(struct sampling *sampling, const char *argument)
{
	uint64_t frames;

	if (!parse_number(argument, &frames) || !frames || frames > UINT16_MAX)
		return "expected a depth from 1 to 65535 frames";
	sampling->max_stack = (uint32_t)frames;
	return NULL;
}

const char *sampling_parse_call_graph(void *target, const char *argument)
{
	static const struct named_value modes[] = {
		{"fp", CALL_GRAPH_FP},   {"dwarf", CALL_GRAPH_DWARF}, {"lbr", CALL_GRAPH_LBR},
		{"no", CALL_GRAPH_NONE}, {"none", CALL_GRAPH_NONE},   {0},
	};
	struct sampling *sampling = target;

	if (!argument) {
		if (sampling->call_graph == CALL_GRAPH_NONE)
			sampling->call_graph = CALL_GRAPH_FP;
		return NULL;
	}

	const char *comma = strchrnul(argument, ',');
	const struct named_value *mode = find(modes, argument, (size_t)(comma - argument));

	if (mode)
		sampling->call_graph = (enum call_graph)mode->value;
	if (mode && !*comma)
		return NULL;
	if (mode && mode->value == CALL_GRAPH_FP)
		return sampling_parse_max_stack(sampling, comma + 1);
	if (mode && mode->value == CALL_GRAPH_DWARF)
		return sampling_parse_stack_size(sampling, comma + 1);
	return "expected fp[,DEPTH], dwarf[,SIZE], dwarf,max or lbr";
}

const char *sampling_parse_branch_filter(void *target, const char *argument)
{
	static const struct named_value filters[] = {
		{"u", PERF_SAMPLE_BRANCH_USER},
		{"k", PERF_SAMPLE_BRANCH_KERNEL},
		{"hv", PERF_SAMPLE_BRANCH_HV},
		{"any", PERF_SAMPLE_BRANCH_ANY},
		{"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
		{"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
		{"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
		{"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
		{"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
		{"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
		{"cond", PERF_SAMPLE_BRANCH_COND},
		{"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
		{"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
		{"call", PERF_SAMPLE_BRANCH_CALL},
		{"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
		{"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
		{"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
		{"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
		{"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
		{0},
	};
	struct sampling *sampling = target;
	uint64_t chosen = 0;

	for (const char *word = argument; word;) {
		const char *end = strchrnul(word, ',');
		const struct named_value *filter = find(filters, word, (size_t)(end - word));

		if (!filter)
			return "expected a list of any, any_call, any_ret, call, ind_call, ind_jmp, cond, "
			       "stack, u, k, hv, in_tx, no_tx, abort_tx, no_flags, no_cycles, "
			       "save_type, hw_index and priv";
		chosen |= filter->value;
		word = *end ? end + 1 : NULL;
	}
	if (!(chosen & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		chosen |= PERF_SAMPLE_BRANCH_ANY;
	sampling->branch_filter = chosen;
	return NULL;
}

const char *sampling_parse_clock(void *target, const char *argument)
{
	static const struct named_value clocks[] = {
		{"monotonic", CLOCK_MONOTONIC},
		{"mono", CLOCK_MONOTONIC},
		{"monotonic_raw", CLOCK_MONOTONIC_RAW},
		{"raw", CLOCK_MONOTONIC_RAW},
		{"realtime", CLOCK_REALTIME},
		{"real", CLOCK_REALTIME},
		{"boottime", CLOCK_BOOTTIME},
		{"boot", CLOCK_BOOTTIME},
		{"tai", CLOCK_TAI},
		{0},
	};
	struct sampling *sampling = target;
	const char *name = argument + (strncasecmp(argument, "CLOCK_", 6) ? 0 : 6);
	const struct named_value *clock = find(clocks, name, strlen(name));
	uint64_t number = clock ? clock->value : 0;

	if (!clock && (!parse_number(argument, &number) || number > INT32_MAX))
		return "expected monotonic, monotonic_raw, realtime, boottime, tai or a clock's number";
	sampling->use_clock = true;
	sampling->clock = (int)number;
	return NULL;
}
