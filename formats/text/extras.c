/* The fields that few recordings have: data addresses, weights, registers, branches, BPF output. */
#include "base/text.h"
#include "formats/text/printer.h"

#define COLUMN 16
#define REGISTER_WIDTH 5
#define BPF_BYTES_PER_LINE 8

static void print_data_address(struct text_printer *printer, uint64_t fields,
			       const struct step *step)
{
	text_hex(printer->out, step->sample.addr, COLUMN);
	if (event_is_page_fault(step->record.event) &&
	    (fields & (TEXT_SYM | TEXT_DSO | TEXT_DSOFF))) {
		struct frame frame =
			session_frame_at(printer->session, step->sample.addr, printer->lookup);

		frame_print_names(printer->frames, fields, &frame, printer->out);
	}
}

static void print_data_source(struct text_printer *printer, uint64_t source)
{
	struct buffer *out = printer->out;
	size_t start = out->size;

	text_hex(out, source, COLUMN);
	buffer_put_byte(out, ' ');
	field_names_data_source(source, out);

	size_t width = out->size - start;

	printer->data_source_width = max_u64(printer->data_source_width, width);
	buffer_fill(out, ' ', printer->data_source_width - width);
}

void text_print_leading_extras(struct text_printer *printer, uint64_t fields,
			       const struct step *step)
{
	const struct sample_extras *extras = &step->sample.extras;
	bool three_weights = event_has(step->record.event, PERF_SAMPLE_WEIGHT_STRUCT);
	struct buffer *out = printer->out;

	if (fields & TEXT_ADDR)
		print_data_address(printer, fields, step);
	if (fields & TEXT_DATA_SRC)
		print_data_source(printer, extras->data_src);
	if (fields & TEXT_WEIGHT)
		text_decimal(out, three_weights ? (uint32_t)extras->weight : extras->weight,
			     COLUMN);
	if (fields & TEXT_INS_LAT)
		text_decimal(out, (uint16_t)(extras->weight >> 32), COLUMN);
	if (fields & TEXT_RETIRE_LAT)
		text_decimal(out, extras->weight >> 48, COLUMN);
	if (fields & TEXT_CGROUP) {
		const char *path = map_get(&printer->cgroups, extras->cgroup);

		buffer_put_byte(out, ' ');
		text_escaped(out, span_of_string(path ? path : "unknown"));
	}
}

static void print_registers(struct text_printer *printer, const struct sample_regs *registers)
{
	struct buffer *out = printer->out;
	uint64_t mask = registers->mask;

	if (!registers->abi)
		return;
	buffer_put_string(out, " ABI:");
	text_decimal(out, registers->abi, 0);
	buffer_put_byte(out, ' ');
	for (size_t i = 0; mask && i < registers->values.count; i++, mask &= mask - 1) {
		const char *name = printer->registers.of[__builtin_ctzll(mask)];

		buffer_fill(out, ' ', REGISTER_WIDTH - min_u64(strlen(name), REGISTER_WIDTH));
		buffer_put_string(out, name);
		buffer_put_string(out, ":0x");
		text_hex(out, words_at(registers->values, i), 0);
		buffer_put_byte(out, ' ');
	}
}

/* From the start of the file, or of the kernel or module. */
static uint64_t offset_in_dso(const struct text_printer *printer, const struct frame *frame)
{
	const struct mapping *mapping =
		frame->place->dso->in_kernel ? session_mapping_of(printer->session, frame) : NULL;

	return mapping ? frame->ip - mapping->start : frame->address;
}

static void print_branch_end(struct text_printer *printer, uint64_t fields, uint64_t address)
{
	struct buffer *out = printer->out;
	struct frame frame = {0};

	if (fields != TEXT_BRSTACK)
		frame = session_frame_at(printer->session, address, printer->lookup);
	if (!(fields & TEXT_BRSTACKSYM)) {
		buffer_put_string(out, "0x");
		text_hex(out, fields & TEXT_BRSTACKOFF ? offset_in_dso(printer, &frame) : address,
			 0);
	} else if (frame.place->symbol) {
		text_escaped(out, span_of_string(frame.place->symbol));
		buffer_put_string(out, "+0x");
		text_hex(out, frame_offset(&frame), 0);
	} else {
		buffer_put_string(out, "[unknown]");
	}
	if (fields & TEXT_DSO) {
		buffer_put_byte(out, '(');
		text_escaped(out, span_of_string(frame.place->dso->path));
		buffer_put_byte(out, ')');
	}
	buffer_put_byte(out, '/');
}

static void print_branches(struct text_printer *printer, uint64_t fields, struct words branches)
{
	/* Only one form is printed. */
	uint64_t form = fields & TEXT_BRSTACK      ? TEXT_BRSTACK
			: fields & TEXT_BRSTACKSYM ? TEXT_BRSTACKSYM
						   : TEXT_BRSTACKOFF;
	struct buffer *out = printer->out;

	for (size_t i = 0; i < branch_count(branches); i++) {
		struct branch branch = branch_at(branches, i);

		if (form != TEXT_BRSTACKSYM)
			buffer_put_byte(out, ' ');
		print_branch_end(printer, form | (fields & TEXT_DSO), branch.from);
		print_branch_end(printer, form | (fields & TEXT_DSO), branch.to);
		buffer_put_string(out, branch.predicted ? "P/" : branch.mispredicted ? "M/" : "-/");
		buffer_put_string(out, branch.in_transaction ? "X/" : "-/");
		buffer_put_string(out, branch.aborted ? "A/" : "-/");
		text_decimal(out, branch.cycles, 0);
		buffer_put_byte(out, '/');
		buffer_put_string(out, branch.kind);
		buffer_put_byte(out, ' ');
	}
}

static bool is_visible(uint8_t byte)
{
	return byte >= ' ' && byte <= '~';
}

/* Text, with at least one NUL after it and nothing else. */
static bool is_padded_string(struct span bytes)
{
	size_t length = 0;

	while (length < bytes.size && is_visible(bytes.data[length]))
		length++;
	for (size_t i = length; i < bytes.size; i++) {
		if (bytes.data[i])
			return false;
	}
	return length && length < bytes.size;
}

static void print_bpf_line(struct span bytes, size_t start, struct buffer *out)
{
	buffer_put_string(out, start ? "                  " : "      BPF output: ");
	text_hex_zeros(out, start, 4);
	buffer_put_byte(out, ':');
	for (size_t i = start; i < start + BPF_BYTES_PER_LINE; i++) {
		buffer_put_string(out, i < bytes.size ? " " : "   ");
		if (i < bytes.size)
			text_hex_zeros(out, bytes.data[i], 2);
	}
	buffer_put_string(out, "  ");
	for (size_t i = start; i < start + BPF_BYTES_PER_LINE; i++)
		buffer_put_byte(out, i >= bytes.size             ? ' '
				     : is_visible(bytes.data[i]) ? bytes.data[i]
								 : '.');
	buffer_put_byte(out, '\n');
}

static void print_bpf_output(struct span bytes, struct buffer *out)
{
	buffer_put_byte(out, '\n');
	for (size_t start = 0; start < bytes.size; start += BPF_BYTES_PER_LINE)
		print_bpf_line(bytes, start, out);
	if (is_padded_string(bytes)) {
		buffer_put_string(out, "      BPF string: \"");
		buffer_put_string(out, (const char *)bytes.data);
		buffer_put_string(out, "\"\n");
	}
}

void text_print_trailing_extras(struct text_printer *printer, uint64_t fields,
				const struct step *step)
{
	const struct sample_extras *extras = &step->sample.extras;
	struct buffer *out = printer->out;

	if (fields & TEXT_IREGS)
		print_registers(printer, &extras->intr_regs);
	if (fields & TEXT_UREGS)
		print_registers(printer, &extras->user_regs);
	if (fields & (TEXT_BRSTACK | TEXT_BRSTACKSYM | TEXT_BRSTACKOFF))
		print_branches(printer, fields, extras->branches);
	if (fields & TEXT_BPF_OUTPUT)
		print_bpf_output(step->sample.raw, out);
	text_print_insn(printer, fields, step);
	if (fields & TEXT_PHYS_ADDR)
		text_hex(out, extras->phys_addr, COLUMN);
	if (fields & TEXT_PAGE_SIZE_DATA) {
		buffer_put_byte(out, ' ');
		field_names_page_size(extras->data_page_size, out);
	}
	if (fields & TEXT_PAGE_SIZE_CODE) {
		buffer_put_byte(out, ' ');
		field_names_page_size(extras->code_page_size, out);
	}
	if (fields & TEXT_IPC)
		text_print_ipc(printer);
}
