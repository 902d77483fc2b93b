#include "stream/attr_text.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/text.h"
#include "stream/field_names.h"

#define FLAGS_OFFSET 40
#define PRECISE_IP_BIT 15

/* The names of <linux/perf_event.h>, by bit number. */
/* clang-format off */
static const char *const sample_type_names[] = {
	"IP", "TID", "TIME", "ADDR", "READ", "CALLCHAIN", "ID", "CPU", "PERIOD", "STREAM_ID", "RAW",
	"BRANCH_STACK", "REGS_USER", "STACK_USER", "WEIGHT", "DATA_SRC", "IDENTIFIER",
	"TRANSACTION", "REGS_INTR", "PHYS_ADDR", "AUX", "CGROUP", "DATA_PAGE_SIZE",
	"CODE_PAGE_SIZE", "WEIGHT_STRUCT"};
static const char *const read_format_names[] = {
	"TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST"};
static const char *const branch_sample_type_names[] = {
	"USER",     "KERNEL",    "HV",        "ANY",      "ANY_CALL",   "ANY_RETURN", "IND_CALL",
	"ABORT_TX", "IN_TX",     "NO_TX",     "COND",     "CALL_STACK", "IND_JUMP",   "CALL",
	"NO_FLAGS", "NO_CYCLES", "TYPE_SAVE", "HW_INDEX", "PRIV_SAVE",  "COUNTERS"};
static const char *const flags[] = {
	"disabled", "inherit", "pinned", "exclusive", "exclude_user", "exclude_kernel",
	"exclude_hv", "exclude_idle", "mmap", "comm", "freq", "inherit_stat", "enable_on_exec",
	"task", "watermark", "precise_ip", NULL, "mmap_data", "sample_id_all", "exclude_host",
	"exclude_guest", "exclude_callchain_kernel", "exclude_callchain_user", "mmap2",
	"comm_exec", "use_clockid", "context_switch", "write_backward", "namespaces", "ksymbol",
	"bpf_event", "aux_output", "cgroup", "text_poke", "build_id", "inherit_thread",
	"remove_on_exec", "sigtrap", "defer_callchain", "defer_output"};
/* clang-format on */
/* The order in which perf names them. */
static const uint8_t sample_type_order[ARRAY_SIZE(sample_type_names)] = {
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 18, 15, 14, 19, 20, 21, 22, 23, 24, 17};

/* Read from the attr's bytes, so that the kernel headers of the build do not matter. */
static const struct attr_field {
	const char *name;
	uint8_t offset, size;
	enum {
		DECIMAL,
		HEXADECIMAL,
		SAMPLE_TYPE,
		READ_FORMAT,
		BRANCH_FILTER,
		FLAGS
	} style;
} attr_fields[] = {
	{"type", 0, 4, DECIMAL},
	{"size", 4, 4, DECIMAL},
	{"config", 8, 8, HEXADECIMAL},
	{"{ sample_period, sample_freq }", 16, 8, DECIMAL},
	{"sample_type", 24, 8, SAMPLE_TYPE},
	{"read_format", 32, 8, READ_FORMAT},
	{NULL, FLAGS_OFFSET, 8, FLAGS},
	{"{ wakeup_events, wakeup_watermark }", 48, 4, DECIMAL},
	{"bp_type", 52, 4, DECIMAL},
	{"{ bp_addr, config1 }", 56, 8, HEXADECIMAL},
	{"{ bp_len, config2 }", 64, 8, HEXADECIMAL},
	{"branch_sample_type", 72, 8, BRANCH_FILTER},
	{"sample_regs_user", 80, 8, HEXADECIMAL},
	{"sample_stack_user", 88, 4, DECIMAL},
	{"clockid", 92, 4, DECIMAL},
	{"sample_regs_intr", 96, 8, HEXADECIMAL},
	{"aux_watermark", 104, 4, DECIMAL},
	{"sample_max_stack", 108, 2, DECIMAL},
	{"aux_sample_size", 112, 4, DECIMAL},
	{"aux_action", 116, 4, HEXADECIMAL},
	{"sig_data", 120, 8, DECIMAL},
	{"config3", 128, 8, HEXADECIMAL},
	{"config4", 136, 8, HEXADECIMAL},
};

static void describe_flags(uint64_t word, struct buffer *out)
{
	for (unsigned bit = 0; bit < ARRAY_SIZE(flags); bit++) {
		unsigned width = bit == PRECISE_IP_BIT ? 2 : 1;
		unsigned shift = HOST_IS_BIG_ENDIAN ? 64 - bit - width : bit;
		unsigned value = word >> shift & ((1U << width) - 1);

		if (flags[bit] && value)
			text_format(out, ", %s = %u", flags[bit], value);
	}
}

static void describe_sample_type(uint64_t bits, struct buffer *out)
{
	const char *separator = "";

	for (size_t i = 0; i < ARRAY_SIZE(sample_type_order); i++) {
		if (bits >> sample_type_order[i] & 1) {
			text_format(out, "%s%s", separator,
				    sample_type_names[sample_type_order[i]]);
			separator = "|";
		}
	}
}

static void describe_field(const struct attr_field *field, uint64_t value, struct buffer *out)
{
	if (field->name)
		text_format(out, ", %s = ", field->name);
	switch (field->style) {
	case DECIMAL:
		text_decimal(out, value, 0);
		break;
	case HEXADECIMAL:
		text_format(out, "%#" PRIx64, value);
		break;
	case SAMPLE_TYPE:
		describe_sample_type(value, out);
		break;
	case READ_FORMAT:
		(void)field_names_bits(value, read_format_names, ARRAY_SIZE(read_format_names), "|",
				       out);
		break;
	case BRANCH_FILTER:
		(void)field_names_bits(value, branch_sample_type_names,
				       ARRAY_SIZE(branch_sample_type_names), "|", out);
		break;
	case FLAGS:
		describe_flags(value, out);
		break;
	}
}

void attr_describe(struct span attr, struct buffer *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(attr_fields); i++) {
		const struct attr_field *field = &attr_fields[i];
		struct cursor bytes = cursor_over(attr);

		cursor_skip(&bytes, field->offset);

		uint64_t value = field->size == 8   ? cursor_u64(&bytes)
				 : field->size == 4 ? cursor_u32(&bytes)
						    : cursor_u16(&bytes);

		if (value)
			describe_field(field, value, out);
	}
}
