#include "auxtrace/info.h"

#include "stream/encode.h"

#define ETM_MAGIC(byte) (0x0101010101010101ULL * (byte))
#define SPE_SHORT_FORM_SIZE (2 * sizeof(uint64_t))
#define ERROR_KIND_ITRACE 1
#define ERROR_FORMAT_TIMED 1
#define ERROR_MESSAGE_SIZE 64

const char *auxtrace_kind_name(uint32_t kind)
{
	static const char *const names[AUXTRACE_KINDS] = {NULL,           "Intel PT", "Intel BTS",
							  "CoreSight",    "Arm SPE",  "s390 cpumsf",
							  "HiSilicon PTT"};

	return kind < AUXTRACE_KINDS ? names[kind] : NULL;
}

static uint64_t optional_word(struct cursor *words)
{
	return cursor_left(words) ? cursor_u64(words) : 0;
}

static void parse_factors(struct cursor *words, struct time_conv *conv)
{
	*conv = (struct time_conv){.shift = cursor_u64(words)};
	conv->mult = cursor_u64(words);
	conv->zero = cursor_u64(words);
	if (conv->shift >= 64) {
		*conv = (struct time_conv){0};
		cursor_fail(words);
	}
}

/* The words with which PT and BTS both start. */
static void parse_intel(struct cursor *words, struct auxtrace_info *info)
{
	info->pmu_type = (uint32_t)cursor_u64(words);
	parse_factors(words, &info->time);
	if (!cursor_u64(words))
		info->time = (struct time_conv){0};
}

static void parse_pt(struct cursor *words, struct auxtrace_info *info)
{
	struct pt_info *pt = &info->pt;

	parse_intel(words, info);
	pt->tsc_mask = cursor_u64(words);
	pt->noretcomp_mask = cursor_u64(words);
	pt->switch_source = cursor_u64(words);
	info->snapshot = cursor_u64(words);
	info->per_cpu = cursor_u64(words);
	pt->mtc_mask = optional_word(words);
	pt->mtc_period_mask = optional_word(words);
	pt->tsc_ctc_numerator = (uint32_t)optional_word(words);
	pt->tsc_ctc_denominator = (uint32_t)optional_word(words);
	pt->cyc_mask = optional_word(words);
	pt->max_non_turbo_ratio = (uint8_t)optional_word(words);

	uint64_t filter_length = optional_word(words);

	if (filter_length)
		cursor_array(words, filter_length / 8 + 1, sizeof(uint64_t));
	pt->has_event_trace = optional_word(words);
}

static void parse_etm(struct cursor *words, uint64_t version, struct auxtrace_info *info)
{
	uint64_t magic = cursor_u64(words);
	struct etm_info etm = {.cpu = (int32_t)cursor_u64(words)};
	size_t needed = TRCDEVARCH + 1;

	if (magic == ETM_MAGIC(0x30))
		etm.protocol = ETM_V3, needed = ETMIDR + 1;
	else if (magic == ETM_MAGIC(0x40))
		etm.protocol = ETM_V4, needed = TRCAUTHSTATUS + 1;
	else if (magic == ETM_MAGIC(0x50))
		etm.protocol = ETM_ETE;
	else
		cursor_fail(words);

	struct cursor registers = cursor_over(
		cursor_array(words, version ? cursor_u64(words) : needed, sizeof(uint64_t)));

	for (size_t i = 0; i < needed; i++)
		etm.registers[i] = (uint32_t)cursor_u64(&registers);
	etm.has_kernel_time = etm.protocol != ETM_V3 && optional_word(&registers) == 1;
	if (registers.failed)
		cursor_fail(words);
	else
		vector_push(&info->etms, etm);
}

static void parse_coresight(struct cursor *words, struct auxtrace_info *info)
{
	uint64_t version = cursor_u64(words), type_and_count = cursor_u64(words);

	info->pmu_type = (uint32_t)(type_and_count >> 32);
	info->snapshot = cursor_u64(words);
	if (version > 2)
		cursor_fail(words);
	for (uint32_t left = (uint32_t)type_and_count; left && !words->failed; left--)
		parse_etm(words, version, info);
}

static void parse_spe(struct cursor *words, struct auxtrace_info *info)
{
	if (cursor_left(words) == SPE_SHORT_FORM_SIZE) {
		info->pmu_type = (uint32_t)cursor_u64(words);
		info->per_cpu = cursor_u64(words);
		return;
	}

	struct cursor first_cpu = *words;

	cursor_skip(words, sizeof(uint64_t)); /* the version */
	cursor_array(&first_cpu, cursor_u64(words), sizeof(uint64_t));
	info->pmu_type = (uint32_t)cursor_u64(words);
	cursor_array(&first_cpu, 3, sizeof(uint64_t)); /* its magic, number and parameter count */
	info->midr = cursor_u64(&first_cpu);
}

bool auxtrace_info_parse(const struct record *record, struct auxtrace_info *info)
{
	struct cursor words = record_body(record);

	auxtrace_info_free(info);
	info->kind = cursor_u32(&words);
	cursor_skip(&words, sizeof(uint32_t));
	switch (info->kind) {
	case AUXTRACE_INTEL_PT:
		parse_pt(&words, info);
		break;
	case AUXTRACE_INTEL_BTS:
		parse_intel(&words, info);
		info->snapshot = cursor_u64(&words);
		break;
	case AUXTRACE_CORESIGHT:
		parse_coresight(&words, info);
		break;
	case AUXTRACE_ARM_SPE:
		parse_spe(&words, info);
		break;
	case AUXTRACE_S390_CPUMSF:
		info->pmu_type = PERF_TYPE_RAW;
		break;
	case AUXTRACE_HISI_PTT:
		info->pmu_type = (uint32_t)cursor_u64(&words);
		break;
	default:
		break;
	}
	return !words.failed;
}

void auxtrace_info_free(struct auxtrace_info *info)
{
	vector_free(&info->etms);
	*info = (struct auxtrace_info){0};
}

bool auxtrace_parse(const struct record *record, struct auxtrace_record *trace)
{
	struct cursor body = record_body(record);

	trace->size = cursor_u64(&body);
	trace->offset = cursor_u64(&body);
	trace->reference = cursor_u64(&body);
	trace->ring = cursor_u32(&body);
	trace->tid = (int32_t)cursor_u32(&body);
	trace->cpu = (int32_t)cursor_u32(&body);
	return !body.failed;
}

bool time_conv_parse(const struct record *record, struct time_conv *conv)
{
	struct cursor body = record_body(record);

	parse_factors(&body, conv);
	if (cursor_left(&body)) {
		uint64_t cycles = cursor_u64(&body), mask = cursor_u64(&body);

		cursor_skip(&body, 1); /* cap_time_zero */
		if (cursor_u8(&body))  /* cap_time_short */
			conv->cycles = cycles, conv->mask = mask;
	}
	return !body.failed;
}

bool auxtrace_error_parse(const struct record *record, struct auxtrace_error *error)
{
	struct cursor body = record_body(record);

	cursor_skip(&body, sizeof(uint32_t)); /* the kind, of which there is one */
	error->code = cursor_u32(&body);
	error->cpu = (int32_t)cursor_u32(&body);
	error->pid = (int32_t)cursor_u32(&body);
	error->tid = (int32_t)cursor_u32(&body);

	bool has_time = cursor_u32(&body) >= ERROR_FORMAT_TIMED;

	error->ip = cursor_u64(&body);
	error->time = has_time ? cursor_u64(&body) : 0;
	error->message = cursor_text(&body, min_u64(cursor_left(&body), ERROR_MESSAGE_SIZE));
	return !body.failed;
}

void encode_auxtrace_error(struct buffer *out, const struct auxtrace_error *error)
{
	size_t start = encode_begin(out, RECORD_AUXTRACE_ERROR, 0);

	buffer_put_u32(out, ERROR_KIND_ITRACE);
	buffer_put_u32(out, error->code);
	buffer_put_u32(out, error->cpu);
	buffer_put_u32(out, error->pid);
	buffer_put_u32(out, error->tid);
	buffer_put_u32(out, ERROR_FORMAT_TIMED);
	buffer_put_u64(out, error->ip);
	buffer_put_u64(out, error->time);
	buffer_put(out, error->message.data, min_u64(error->message.size, ERROR_MESSAGE_SIZE - 1));
	buffer_put_byte(out, 0);
	encode_end(out, start);
}
