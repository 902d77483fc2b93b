#include "stream/generic_events.h"

#include <errno.h>
#include <strings.h>

#include "base/text.h"
#include "sys/kernel_abi.h"

#define MAX_NAMES 5

/* In each table the index is the kernel's number, and a row's first name is the usual one. */
typedef const char *const name_row[MAX_NAMES];

static name_row hardware[] = {
	{"cycles", "cpu-cycles"},
	{"instructions"},
	{"cache-references"},
	{"cache-misses"},
	{"branches", "branch-instructions"},
	{"branch-misses"},
	{"bus-cycles"},
	{"stalled-cycles-frontend", "idle-cycles-frontend"},
	{"stalled-cycles-backend", "idle-cycles-backend"},
	{"ref-cycles"},
};

static name_row software[] = {
	{"cpu-clock"},
	{"task-clock"},
	{"page-faults", "faults"},
	{"context-switches", "cs"},
	{"cpu-migrations", "migrations"},
	{"minor-faults"},
	{"major-faults"},
	{"alignment-faults"},
	{"emulation-faults"},
	{"dummy"},
	{"bpf-output"},
	{"cgroup-switches"},
};

static name_row caches[] = {
	{"L1-dcache", "l1-d", "l1d", "L1-data"},
	{"L1-icache", "l1-i", "l1i", "L1-instruction"},
	{"LLC", "L2"},
	{"dTLB", "d-tlb", "Data-TLB"},
	{"iTLB", "i-tlb", "Instruction-TLB"},
	{"branch", "branches", "bpu", "btb", "bpc"},
	{"node"},
};

/* The second name is the plural, used when no result follows, as in LLC-loads. */
static name_row operations[] = {
	{"load", "loads", "read"},
	{"store", "stores", "write"},
	{"prefetch", "prefetches", "speculative-read", "speculative-load"},
};

static name_row results[] = {
	{"refs", "Reference", "ops", "access"},
	{"misses", "miss"},
};

/* Consumes a name and the dash after it from `*text`, and returns its row; or -1. */
static int take_word(const char **text, name_row *rows, size_t count)
{
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < MAX_NAMES && rows[row][i]; i++) {
			size_t size = strlen(rows[row][i]);

			if (strncasecmp(*text, rows[row][i], size))
				continue;
			if (!(*text)[size] || ((*text)[size] == '-' && (*text)[size + 1])) {
				*text += size + ((*text)[size] == '-');
				return (int)row;
			}
		}
	}
	return -1;
}

static bool find_in(const char *name, name_row *rows, size_t count, uint64_t *config)
{
	int row = take_word(&name, rows, count);

	*config = (uint64_t)row;
	return row >= 0 && !*name;
}

static bool cache_can(size_t cache, size_t operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* CACHE[-OPERATION][-RESULT], with the last two in either order. */
static bool find_cache(const char *name, uint64_t *config)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));
	int result = take_word(&name, results, ARRAY_SIZE(results));

	if (operation < 0)
		operation = take_word(&name, operations, ARRAY_SIZE(operations));
	if (operation < 0)
		operation = PERF_COUNT_HW_CACHE_OP_READ;
	if (result < 0)
		result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
	*config = (uint64_t)cache | (uint64_t)operation << 8 | (uint64_t)result << 16;
	return cache >= 0 && !*name && cache_can((size_t)cache, (size_t)operation);
}

bool generic_find(const char *name, struct generic_event *event)
{
	event->type = PERF_TYPE_HARDWARE;
	if (find_in(name, hardware, ARRAY_SIZE(hardware), &event->config))
		return true;
	event->type = PERF_TYPE_SOFTWARE;
	if (find_in(name, software, ARRAY_SIZE(software), &event->config))
		return true;
	event->type = PERF_TYPE_HW_CACHE;
	return find_cache(name, &event->config);
}

bool generic_raw(const char *name, uint64_t *config)
{
	if (*name++ != 'r')
		return false;
	if (!strncmp(name, "0x", 2))
		name += 2;
	errno = 0;
	*config = strtoull(name, NULL, 16);
	return *name && !name[strspn(name, "0123456789abcdefABCDEF")] && !errno;
}

#define USUAL_NAME(rows, index, unknown) ((index) < ARRAY_SIZE(rows) ? (rows)[index][0] : (unknown))

static void put_cache_name(struct buffer *name, uint8_t cache, uint8_t operation, bool misses)
{
	text_format(name, "%s-", USUAL_NAME(caches, cache, "unknown"));
	if (operation >= ARRAY_SIZE(operations))
		buffer_put_string(name, "unknown");
	else
		text_format(name, misses ? "%s-misses" : "%s", operations[operation][!misses]);
}

void generic_put_name(struct buffer *name, struct generic_event event)
{
	if (event.type == PERF_TYPE_HW_CACHE)
		put_cache_name(name, event.config, event.config >> 8,
			       (event.config >> 16 & 0xff) != 0);
	else if (event.type == PERF_TYPE_SOFTWARE)
		buffer_put_string(name, USUAL_NAME(software, event.config, "unknown-software"));
	else /* the upper half of config chooses one of a hybrid CPU's PMUs */
		buffer_put_string(name,
				  USUAL_NAME(hardware, (uint32_t)event.config, "unknown-hardware"));
}

static strlist cache_names(void)
{
	strlist names = {0};

	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t operation = 0; operation < ARRAY_SIZE(operations); operation++) {
			for (int misses = 0; misses < 2 && cache_can(cache, operation); misses++) {
				struct buffer name = {0};

				put_cache_name(&name, cache, operation, misses);
				vector_push(&names, (char *)buffer_string(&name));
			}
		}
	}
	return names;
}

strlist generic_names(uint32_t type)
{
	name_row *rows = type == PERF_TYPE_HARDWARE ? hardware : software;
	size_t count = type == PERF_TYPE_HARDWARE ? ARRAY_SIZE(hardware) : ARRAY_SIZE(software);
	strlist names = {0};

	if (type == PERF_TYPE_HW_CACHE)
		return cache_names();
	for (size_t row = 0; row < count; row++) {
		vector_push(&names, string_copy(rows[row][0]));
		if (rows[row][1])
			vector_push(&names, string_copy(rows[row][1]));
	}
	return names;
}
