#include "stream/sample.h"

#define FORMAT_LOST (1U << 4)

static inline uint64_t read_if(struct cursor *cursor, bool present)
{
	return present ? cursor_u64(cursor) : 0;
}

static unsigned words_per_value(uint64_t format)
{
	return 1 + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST);
}

/* The two times come between a single value and its id, but before the values of a group. */
struct read_values read_values_parse(struct cursor *cursor, uint64_t format)
{
	struct read_values values = {.format = format};
	const uint8_t *start = cursor->at;
	uint64_t first = cursor_u64(cursor);

	values.time_enabled = read_if(cursor, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	values.time_running = read_if(cursor, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	if (format & PERF_FORMAT_GROUP) {
		values.words = cursor_words(cursor, first, words_per_value(format));
		values.count = values.words.count / words_per_value(format);
	} else {
		cursor_array(cursor, words_per_value(format) - 1, sizeof(uint64_t));
		values.words =
			(struct words){start, (size_t)(cursor->at - start) / sizeof(uint64_t)};
		values.count = !cursor->failed;
	}
	return values;
}

size_t read_values_id_index(const struct read_values *values, size_t index)
{
	size_t width = words_per_value(values->format);

	return values->format & PERF_FORMAT_GROUP ? index * width + 1
						  : values->words.count - width + 1;
}

struct read_value read_values_at(const struct read_values *values, size_t index)
{
	size_t next = read_values_id_index(values, index);
	struct read_value value = {
		.value = words_at(values->words, index * words_per_value(values->format))};

	if (values->format & PERF_FORMAT_ID)
		value.id = words_at(values->words, next++);
	if (values->format & FORMAT_LOST)
		value.lost = words_at(values->words, next);
	return value;
}

ALWAYS_INLINE void parse_regs(struct cursor *cursor, uint64_t mask, unsigned count,
			      struct sample_regs *regs)
{
	regs->abi = cursor_u64(cursor);
	if (!regs->abi)
		return;
	regs->mask = mask;
	regs->values = cursor_words(cursor, count, 1);
	if (regs->abi & REGS_ABI_SIMD) {
		uint64_t vectors = cursor_u64(cursor), vector_words = cursor_u64(cursor);
		uint64_t predicates = cursor_u64(cursor), predicate_words = cursor_u64(cursor);

		cursor_array(cursor, vectors, vector_words * sizeof(uint64_t));
		cursor_array(cursor, predicates, predicate_words * sizeof(uint64_t));
	}
}

ALWAYS_INLINE void parse_branches(struct cursor *cursor, const struct event *event, bool has_index,
				  struct sample_extras *extras)
{
	uint64_t count = cursor_u64(cursor);

	extras->branch_hw_index = read_if(cursor, has_index);
	extras->branches = cursor_words(cursor, count, 3);
	if (event->branch_counters)
		extras->branch_counters = cursor_words(cursor, count, 1);
}

ALWAYS_INLINE void parse_stack(struct cursor *cursor, struct sample_extras *extras)
{
	extras->stack_capacity = cursor_u64(cursor);
	if (!extras->stack_capacity)
		return;
	extras->stack = cursor_bytes(cursor, extras->stack_capacity);

	uint64_t valid = cursor_u64(cursor);

	if (valid > extras->stack.size)
		cursor_fail(cursor);
	else
		extras->stack.size = valid;
}

static bool parse_tail(struct span bytes, const struct event *event, bool has_branch_index,
		       struct sample_extras *extras)
{
	static const struct sample_extras none;
	uint64_t type = event->attr.sample_type;
	struct cursor cursor = {.at = bytes.data, .end = bytes.data + bytes.size};

	/* Copied, since GCC would clear it with a string instruction that is slow to start. */
	memcpy(&extras->branches, &none.branches,
	       sizeof(none) - offsetof(struct sample_extras, branches));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		parse_branches(&cursor, event, has_branch_index, extras);
	extras->user_state.data = cursor.at;
	if (type & PERF_SAMPLE_REGS_USER)
		parse_regs(&cursor, event->attr.sample_regs_user, event->layout.user_regs,
			   &extras->user_regs);
	if (type & PERF_SAMPLE_STACK_USER)
		parse_stack(&cursor, extras);
	extras->user_state.size = (size_t)(cursor.at - extras->user_state.data);
	extras->weight = read_if(&cursor, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	extras->data_src = read_if(&cursor, type & PERF_SAMPLE_DATA_SRC);
	extras->transaction = read_if(&cursor, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		parse_regs(&cursor, event->attr.sample_regs_intr, event->layout.intr_regs,
			   &extras->intr_regs);
	extras->phys_addr = read_if(&cursor, type & PERF_SAMPLE_PHYS_ADDR);
	extras->cgroup = read_if(&cursor, type & PERF_SAMPLE_CGROUP);
	extras->data_page_size = read_if(&cursor, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	extras->code_page_size = read_if(&cursor, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX)
		extras->aux = cursor_bytes(&cursor, cursor_u64(&cursor));
	return !cursor.failed;
}

ALWAYS_INLINE void parse_common(struct cursor *cursor, uint64_t fields, struct sample *sample)
{
	struct sample_body body = sample_body_parse(cursor, fields);

	sample->callchain = body.callchain;
	sample->raw = body.raw;
}

static size_t read_values_size(struct span bytes, uint64_t format)
{
	struct cursor cursor = cursor_over(bytes);

	(void)read_values_parse(&cursor, format);
	return cursor.failed ? SIZE_MAX : bytes.size - cursor_left(&cursor);
}

NEVER_INLINE bool parse_with_extras(struct span bytes, const struct event *event,
				    struct sample *sample)
{
	bool has_index = event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX;
	struct cursor cursor = {.at = bytes.data, .end = bytes.data + bytes.size};

	sample->extras.read =
		cursor_bytes(&cursor, event_has(event, PERF_SAMPLE_READ)
					      ? read_values_size(bytes, event->attr.read_format)
					      : 0);
	parse_common(&cursor, event->layout.variable, sample);

	bool failed = cursor.failed;
	struct span tail = span_of(cursor.at, cursor_left(&cursor));

	if (parse_tail(tail, event, has_index, &sample->extras))
		return !failed;
	/* With no branch data at all, the kernel writes a count of 0 and leaves the index out. */
	return has_index && cursor_u64(&cursor) == 0 &&
	       parse_tail(tail, event, false, &sample->extras) && !failed;
}

static inline uint64_t fixed_field(const struct record *record, uint8_t offset, uint64_t absent)
{
	return offset ? load_u64(record->data + offset) : absent;
}

bool sample_parse(const struct record *record, struct sample *sample)
{
	const struct event *event = record->event;
	const struct sample_layout *layout = &event->layout;
	struct cursor cursor = cursor_over(record_bytes(record));

	cursor_skip(&cursor, layout->fixed_size);
	if (unlikely(cursor.failed))
		return false;
	sample->ip = fixed_field(record, layout->ip, 0);
	sample->time = fixed_field(record, layout->time, 0);
	sample->addr = fixed_field(record, layout->addr, 0);
	sample->id = fixed_field(record, layout->id, 0);
	sample->stream_id = fixed_field(record, layout->stream_id, 0);
	sample->period = fixed_field(record, layout->period, event->attr.sample_period);
	sample->pid = layout->tid ? (int32_t)load_u32(record->data + layout->tid) : -1;
	sample->tid = layout->tid ? (int32_t)load_u32(record->data + layout->tid + 4) : -1;
	sample->cpu = layout->cpu ? (int32_t)load_u32(record->data + layout->cpu) : -1;
	sample->cpumode = record_cpumode(record);
	sample->has_extras = layout->variable & ~COMMON_VARIABLE_FIELDS;
	if (unlikely(sample->has_extras))
		return parse_with_extras(cursor_rest(&cursor), event, sample);
	parse_common(&cursor, layout->variable, sample);
	return !cursor.failed;
}

void trailer_parse(const struct record *record, struct sample *sample)
{
	const struct event *event = record->event;
	struct cursor cursor = cursor_over(record_bytes(record));

	memset(sample, 0, offsetof(struct sample, extras));
	sample->pid = sample->tid = sample->cpu = -1;
	sample->cpumode = record_cpumode(record);
	if (!event || !event->layout.trailer_size)
		return;
	cursor_skip(&cursor, (uint64_t)record->size - event->layout.trailer_size);
	if (event_has(event, PERF_SAMPLE_TID)) {
		sample->pid = (int32_t)cursor_u32(&cursor);
		sample->tid = (int32_t)cursor_u32(&cursor);
	}
	sample->time = read_if(&cursor, event_has(event, PERF_SAMPLE_TIME));
	sample->id = read_if(&cursor, event_has(event, PERF_SAMPLE_ID));
	sample->stream_id = read_if(&cursor, event_has(event, PERF_SAMPLE_STREAM_ID));
	if (event_has(event, PERF_SAMPLE_CPU)) {
		sample->cpu = (int32_t)cursor_u32(&cursor);
		cursor_skip(&cursor, sizeof(uint32_t));
	}
	if (event_has(event, PERF_SAMPLE_IDENTIFIER))
		sample->id = cursor_u64(&cursor);
}

#define BRANCH_TYPE_EXTENDED 15

/* The flags are C bit fields, which a big-endian machine lays out from the other end. */
static uint64_t branch_flag(uint64_t flags, unsigned shift, unsigned width)
{
	return flags >> (HOST_IS_BIG_ENDIAN ? 64 - shift - width : shift) & ((1ULL << width) - 1);
}

struct branch branch_at(struct words branches, size_t index)
{
	static const char *const kinds[] = {
		"",       "COND",    "UNCOND", "IND",        "CALL",       "IND_CALL",
		"RET",    "SYSCALL", "SYSRET", "COND_CALL",  "COND_RET",   "ERET",
		"IRQ",    "SERROR",  "NO_TX",  "FAULT_ALGN", "FAULT_DATA", "FAULT_INST",
		"ARCH_1", "ARCH_2",  "ARCH_3", "ARCH_4",     "ARCH_5"};
	uint64_t flags = words_at(branches, index * WORDS_PER_BRANCH + 2);
	uint64_t kind = branch_flag(flags, 20, 4);

	if (kind == BRANCH_TYPE_EXTENDED)
		kind += branch_flag(flags, 26, 4);
	return (struct branch){.from = words_at(branches, index * WORDS_PER_BRANCH),
			       .to = words_at(branches, index * WORDS_PER_BRANCH + 1),
			       .mispredicted = branch_flag(flags, 0, 1),
			       .predicted = branch_flag(flags, 1, 1),
			       .in_transaction = branch_flag(flags, 2, 1),
			       .aborted = branch_flag(flags, 3, 1),
			       .cycles = (uint16_t)branch_flag(flags, 4, 16),
			       .kind = kind < ARRAY_SIZE(kinds) ? kinds[kind] : "?"};
}
