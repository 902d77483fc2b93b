#include "stream/event_name.h"

#include "base/text.h"

#define PICK(names, index, otherwise) ((index) < ARRAY_SIZE(names) ? (names)[index] : (otherwise))

static void put_cache_name(struct buffer *name, uint64_t config)
{
	static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
					     "iTLB",      "branch",    "node"};
	static const char *const accesses[] = {"loads", "stores", "prefetches"};
	static const char *const misses[] = {"load-misses", "store-misses", "prefetch-misses"};
	uint8_t cache = config, operation = config >> 8, result = config >> 16;

	text_format(name, "%s-%s", PICK(caches, cache, "unknown"),
		    result ? PICK(misses, operation, "unknown")
			   : PICK(accesses, operation, "unknown"));
}

/* False for the kinds whose names take no modifiers. */
static bool put_base_name(struct buffer *name, const struct perf_event_attr *attr)
{
	static const char *const hardware[] = {"cycles",
					       "instructions",
					       "cache-references",
					       "cache-misses",
					       "branches",
					       "branch-misses",
					       "bus-cycles",
					       "stalled-cycles-frontend",
					       "stalled-cycles-backend",
					       "ref-cycles"};
	static const char *const software[] = {
		"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};

	switch (attr->type) {
	case PERF_TYPE_HARDWARE: /* the upper half picks one of a hybrid CPU's PMUs */
		buffer_put_string(name, PICK(hardware, (uint32_t)attr->config, "unknown-hardware"));
		return true;
	case PERF_TYPE_SOFTWARE:
		buffer_put_string(name, PICK(software, attr->config, "unknown-software"));
		return true;
	case PERF_TYPE_HW_CACHE:
		put_cache_name(name, attr->config);
		return true;
	case PERF_TYPE_RAW:
		text_format(name, "raw 0x%llx", (unsigned long long)attr->config);
		return true;
	case PERF_TYPE_BREAKPOINT:
		text_format(name, "mem:0x%llx:%s%s%s", (unsigned long long)attr->bp_addr,
			    attr->bp_type & 1 ? "r" : "", attr->bp_type & 2 ? "w" : "",
			    attr->bp_type & 4 ? "x" : "");
		return true;
	case PERF_TYPE_TRACEPOINT:
		buffer_put_string(name, "unknown tracepoint");
		return false;
	default:
		text_format(name, "unknown attr type: %u", attr->type);
		return false;
	}
}

static void put_modifiers(struct buffer *name, const struct perf_event_attr *attr)
{
	bool limited = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/* A bare name leaves guests out; one with a privilege or precision letter does not. */
	bool guests_as_usual =
		!attr->exclude_host && attr->exclude_guest != (limited || attr->precise_ip);
	size_t start = name->size;

	buffer_put_byte(name, ':');
	if (limited)
		text_format(name, "%s%s%s", attr->exclude_kernel ? "" : "k",
			    attr->exclude_user ? "" : "u", attr->exclude_hv ? "" : "h");
	buffer_fill(name, 'p', attr->precise_ip);
	if (!guests_as_usual)
		text_format(name, "%s%s", attr->exclude_host ? "" : "H",
			    attr->exclude_guest ? "" : "G");
	if (name->size == start + 1)
		name->size = start;
}

char *event_name_from_attr(const struct perf_event_attr *attr)
{
	struct buffer name = {0};

	if (put_base_name(&name, attr))
		put_modifiers(&name, attr);
	return (char *)buffer_string(&name);
}
