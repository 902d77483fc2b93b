/*
 * The records that describe hardware trace: AUXTRACE_INFO, AUXTRACE, AUXTRACE_ERROR and TIME_CONV.
 *
 * A stream has one kind of trace, which its AUXTRACE_INFO names. Older writers stop that record
 * early, and what they leave out reads as zero. Each parser returns false for a malformed record.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "stream/record.h"

enum auxtrace_kind {
	AUXTRACE_NONE,
	AUXTRACE_INTEL_PT,
	AUXTRACE_INTEL_BTS,
	AUXTRACE_CORESIGHT,
	AUXTRACE_ARM_SPE,
	AUXTRACE_S390_CPUMSF,
	AUXTRACE_HISI_PTT,
	AUXTRACE_KINDS
};

/* From a hardware counter to perf's clock. `mult` is 0 if that is not known. */
struct time_conv {
	uint64_t shift, mult, zero; /* `shift` is below 64 */
	uint64_t cycles, mask;      /* for a counter of fewer than 64 bits; else both 0 */
};

static inline uint64_t time_conv_apply(const struct time_conv *conv, uint64_t counter)
{
	if (conv->mask)
		counter = conv->cycles + ((counter - conv->cycles) & conv->mask);
	return conv->zero + (counter >> conv->shift) * conv->mult +
	       ((counter & ((1ULL << conv->shift) - 1)) * conv->mult >> conv->shift);
}

struct pt_info {
	/* The bits that these terms have in the event's config. */
	uint64_t tsc_mask, noretcomp_mask, mtc_mask, mtc_period_mask, cyc_mask;
	uint64_t switch_source; /* 0 none, 1 sched_switch samples, 2 SWITCH, 3 SWITCH_CPU_WIDE */
	uint32_t tsc_ctc_numerator, tsc_ctc_denominator;
	uint8_t max_non_turbo_ratio;
	bool has_event_trace;
};

enum etm_protocol {
	ETM_V3, /* or PTM, which its ETMIDR tells */
	ETM_V4,
	ETM_ETE
};

/* Indexes of `registers`, for ETM_V3 and for the other two. */
enum {
	ETMCR,
	ETMTRACEIDR,
	ETMCCER,
	ETMIDR
};
enum {
	TRCCONFIGR,
	TRCTRACEIDR,
	TRCIDR0,
	TRCIDR1,
	TRCIDR2,
	TRCIDR8,
	TRCAUTHSTATUS,
	TRCDEVARCH
};

/* The trace unit of one CPU. */
struct etm_info {
	enum etm_protocol protocol;
	int32_t cpu;
	uint32_t registers[TRCDEVARCH + 1];
	bool has_kernel_time; /* its timestamps come from the counter that TIME_CONV describes */
};

struct auxtrace_info {
	uint32_t kind; /* enum auxtrace_kind, or a newer one of which nothing more is parsed */
	uint32_t pmu_type;
	bool snapshot, per_cpu;
	struct time_conv time; /* of PT and BTS; the others use TIME_CONV */
	struct pt_info pt;
	VECTOR(struct etm_info) etms;
	uint64_t midr; /* of the first CPU, in the longer form for SPE */
};

/* The fixed part of an AUXTRACE record, laid out as its body is. The trace is its payload. */
struct auxtrace_record {
	uint64_t size, offset, reference; /* `size` includes padding, and `offset` does not */
	uint32_t ring;
	int32_t tid, cpu; /* cpu is -1 for a ring per thread, and only then does tid name one */
};

/* The codes of Intel PT, which pdecode uses for every kind. */
enum trace_error_code {
	TRACE_ERROR_BAD_PACKET = 3,
	TRACE_ERROR_NO_CODE = 5,
	TRACE_ERROR_MISMATCH = 6,
	TRACE_ERROR_OVERFLOW = 7,
	TRACE_ERROR_LOST = 8,
	TRACE_ERROR_ENDLESS_LOOP = 10,
	TRACE_ERROR_CODES
};

struct auxtrace_error {
	uint32_t code;
	int32_t cpu, pid, tid;
	uint64_t ip, time;
	struct span message; /* untrusted text */
};

/* "Intel PT" and so on, or NULL for an unknown kind. */
const char *auxtrace_kind_name(uint32_t kind);
/* Replaces `info`, which starts zeroed. Call auxtrace_info_free() whatever the result. */
bool auxtrace_info_parse(const struct record *record, struct auxtrace_info *info);
void auxtrace_info_free(struct auxtrace_info *info);
bool auxtrace_parse(const struct record *record, struct auxtrace_record *trace);
bool time_conv_parse(const struct record *record, struct time_conv *conv);
bool auxtrace_error_parse(const struct record *record, struct auxtrace_error *error);
void encode_auxtrace_error(struct buffer *out, const struct auxtrace_error *error);
