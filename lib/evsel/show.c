#include "evsel/show.h"

#include <inttypes.h>

#include "base/diag.h"
#include "base/text.h"
#include "stream/attr_names.h"
#include "stream/field_names.h"

static void put_bits(struct buffer *out, const char *field, uint64_t bits, const char *const *names,
		     size_t count)
{
	if (bits)
		text_format(out, " %s=", field);
	(void)field_names_bits(bits, names, count, "|", out);
}

static void put_number(struct buffer *out, const char *field, uint64_t value, bool hexadecimal)
{
	if (value)
		text_format(out, hexadecimal ? " %s=%#" PRIx64 : " %s=%" PRIu64, field, value);
}

#define DECIMAL(field) put_number(out, #field, (uint64_t)attr->field, false)
#define HEXADECIMAL(field) put_number(out, #field, attr->field, true)
#define BITS(field) put_bits(out, #field, attr->field, field##_names, ARRAY_SIZE(field##_names))

static void put_flags(struct buffer *out, const struct perf_event_attr *attr)
{
	DECIMAL(disabled), DECIMAL(inherit), DECIMAL(pinned), DECIMAL(exclusive);
	DECIMAL(exclude_user), DECIMAL(exclude_kernel), DECIMAL(exclude_hv), DECIMAL(exclude_idle);
	DECIMAL(exclude_host), DECIMAL(exclude_guest), DECIMAL(freq), DECIMAL(precise_ip);
	DECIMAL(exclude_callchain_kernel), DECIMAL(exclude_callchain_user);
	DECIMAL(enable_on_exec), DECIMAL(sample_id_all), DECIMAL(write_backward);
	DECIMAL(mmap), DECIMAL(mmap2), DECIMAL(mmap_data), DECIMAL(build_id), DECIMAL(ksymbol);
	DECIMAL(comm), DECIMAL(comm_exec), DECIMAL(task), DECIMAL(context_switch);
	DECIMAL(namespaces), DECIMAL(cgroup), DECIMAL(use_clockid), DECIMAL(watermark);
}

static void put_attr(struct buffer *out, const struct perf_event_attr *attr)
{
	DECIMAL(type), HEXADECIMAL(config), HEXADECIMAL(config1), HEXADECIMAL(config2);
	DECIMAL(bp_type), DECIMAL(sample_period);
	BITS(sample_type), BITS(read_format), BITS(branch_sample_type);
	put_flags(out, attr);
	HEXADECIMAL(sample_regs_user), DECIMAL(sample_stack_user), DECIMAL(sample_max_stack);
	DECIMAL(clockid), DECIMAL(wakeup_events);
}

void evsel_show(const char *stage, const struct evsel *evsel)
{
	struct buffer line = {0};

	if (diag_verbosity() <= VERBOSITY_VERBOSE)
		return;
	put_attr(&line, &evsel->attr);
	if (evsel->cpus)
		text_format(&line, " cpus=%s", evsel->cpus);
	if (evsel->leader >= 0)
		text_format(&line, " leader=%d", evsel->leader);
	diag_verbose("%s %s:%s", stage, evsel->name, buffer_string(&line));
	buffer_free(&line);
}
