#include <inttypes.h>

#include "base/text.h"
#include "formats/raw/dump.h"
#include "stream/field_names.h"

static void put_decimal_line(const char *label, uint64_t value, struct buffer *out)
{
	buffer_put_string(out, label);
	text_decimal(out, value, 0);
	buffer_put_byte(out, '\n');
}

static void put_hex_line(const char *label, uint64_t value, unsigned width, struct buffer *out)
{
	buffer_put_string(out, label);
	text_hex_zeros(out, value, width);
	buffer_put_byte(out, '\n');
}

void raw_dump_counters(struct cursor *block, uint64_t read_format, struct buffer *out)
{
	struct read_values values = read_values_parse(block, read_format);

	if (block->failed)
		return;
	buffer_put_string(out, "... sample_read:\n");
	if (read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		put_hex_line("...... time enabled ", values.time_enabled, 16, out);
	if (read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		put_hex_line("...... time running ", values.time_running, 16, out);
	if (read_format & PERF_FORMAT_GROUP)
		put_decimal_line(".... group nr ", values.count, out);
	for (size_t i = 0; i < values.count; i++) {
		struct read_value value = read_values_at(&values, i);

		text_format(out,
			    "..... id %016" PRIx64 ", value %016" PRIx64 ", lost %" PRIu64 "\n",
			    value.id, value.value, value.lost);
	}
}

static void put_index(size_t index, struct buffer *out)
{
	buffer_put_string(out, "..... ");
	text_decimal(out, index, 2);
	buffer_put_string(out, ": ");
}

static void dump_callchain(struct words chain, struct buffer *out)
{
	put_decimal_line("... FP chain: nr:", chain.count, out);
	for (size_t i = 0; i < chain.count; i++) {
		put_index(i, out);
		put_hex_line("", words_at(chain, i), 16, out);
	}
}

static void dump_branches(const struct event *event, const struct sample_extras *extras,
			  struct buffer *out)
{
	size_t count = branch_count(extras->branches);

	put_decimal_line("... branch stack: nr:", count, out);
	for (size_t i = 0; i < count; i++) {
		struct branch branch = branch_at(extras->branches, i);

		put_index(i, out);
		text_format(out, "%016" PRIx64 " -> %016" PRIx64 " %u cycles %c%c%c%c %s\n",
			    branch.from, branch.to, branch.cycles, branch.mispredicted ? 'M' : ' ',
			    branch.predicted ? 'P' : ' ', branch.aborted ? 'A' : ' ',
			    branch.in_transaction ? 'T' : ' ', branch.kind);
	}
	if (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		text_format(out, "... branch hw index: %" PRId64 "\n",
			    (int64_t)extras->branch_hw_index);
	if (extras->branch_counters.count)
		put_decimal_line("... branch counters: nr:", extras->branch_counters.count, out);
	for (size_t i = 0; i < extras->branch_counters.count; i++) {
		put_index(i, out);
		put_hex_line("", words_at(extras->branch_counters, i), 16, out);
	}
}

static void dump_registers(const struct stream_header *header, const char *kind,
			   const struct sample_regs *registers, struct buffer *out)
{
	static const char *const widths[] = {"none", "32-bit", "64-bit", "unknown"};
	struct register_names names;
	uint64_t mask = registers->mask;

	field_names_registers(header->arch, &names);
	text_format(out, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", kind, mask,
		    widths[registers->abi % ARRAY_SIZE(widths)]);
	for (size_t i = 0; mask && i < registers->values.count; i++, mask &= mask - 1)
		text_format(out, ".... %-5s 0x%016" PRIx64 "\n", names.of[__builtin_ctzll(mask)],
			    words_at(registers->values, i));
}

static void dump_page_size(const char *label, uint64_t size, struct buffer *out)
{
	buffer_put_string(out, label);
	field_names_page_size(size, out);
	buffer_put_byte(out, '\n');
}

static void dump_memory_access(const struct event *event, const struct sample_extras *extras,
			       struct buffer *out)
{
	if (event_has(event, PERF_SAMPLE_WEIGHT_STRUCT))
		text_format(out, "... weight: %u,0x%x,0x%x\n", (uint32_t)extras->weight,
			    (uint16_t)(extras->weight >> 32), (uint16_t)(extras->weight >> 48));
	else if (event_has(event, PERF_SAMPLE_WEIGHT))
		put_decimal_line("... weight: ", extras->weight, out);
	if (event_has(event, PERF_SAMPLE_DATA_SRC)) {
		text_format(out, " . data_src: 0x%" PRIx64 " ", extras->data_src);
		field_names_data_source(extras->data_src, out);
		buffer_put_byte(out, '\n');
	}
	if (event_has(event, PERF_SAMPLE_PHYS_ADDR))
		put_hex_line(" .. phys_addr: 0x", extras->phys_addr, 0, out);
	if (event_has(event, PERF_SAMPLE_DATA_PAGE_SIZE))
		dump_page_size(" .. data page size: ", extras->data_page_size, out);
	if (event_has(event, PERF_SAMPLE_CODE_PAGE_SIZE))
		dump_page_size(" .. code page size: ", extras->code_page_size, out);
}

static void dump_extras(const struct stream_header *header, const struct event *event,
			const struct sample_extras *extras, struct buffer *out)
{
	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		dump_branches(event, extras, out);
	if (event_has(event, PERF_SAMPLE_REGS_USER))
		dump_registers(header, "user", &extras->user_regs, out);
	if (event_has(event, PERF_SAMPLE_REGS_INTR))
		dump_registers(header, "intr", &extras->intr_regs, out);
	if (event_has(event, PERF_SAMPLE_STACK_USER))
		text_format(out, "... ustack: size %zu of %" PRIu64 "\n", extras->stack.size,
			    extras->stack_capacity);
	dump_memory_access(event, extras, out);
	if (event_has(event, PERF_SAMPLE_TRANSACTION))
		put_hex_line("... transaction: ", extras->transaction, 0, out);
	if (event_has(event, PERF_SAMPLE_CGROUP))
		put_decimal_line("... cgroup: ", extras->cgroup, out);
	if (event_has(event, PERF_SAMPLE_AUX))
		put_decimal_line("... aux: size ", extras->aux.size, out);
	if (event_has(event, PERF_SAMPLE_READ)) {
		struct cursor block = cursor_over(extras->read);

		raw_dump_counters(&block, event->attr.read_format, out);
	}
}

void raw_dump_sample(const struct stream_header *header, const struct step *step,
		     struct buffer *out)
{
	const struct sample *sample = &step->sample;
	const struct event *event = step->record.event;

	text_format(out, "(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64 "\n",
		    step->record.misc, sample->pid, sample->tid, sample->ip, sample->period,
		    sample->addr);
	buffer_put_string(out, "... name: ");
	text_escaped(out, span_of_string(event->name));
	buffer_put_byte(out, '\n');
	if (event_has(event, PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER))
		put_decimal_line("... id: ", sample->id, out);
	if (event_has(event, PERF_SAMPLE_STREAM_ID))
		put_decimal_line("... stream id: ", sample->stream_id, out);
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		dump_callchain(sample->callchain, out);
	if (event_has(event, PERF_SAMPLE_RAW))
		put_decimal_line("... raw: size ", sample->raw.size, out);
	if (sample->has_extras)
		dump_extras(header, event, &sample->extras, out);
}
