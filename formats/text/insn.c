/* -F insn, insnlen and disasm: the instruction at a sample's address. */
#include <inttypes.h>

#include "base/diag.h"
#include "base/text.h"
#include "disasm/disasm.h"
#include "formats/text/printer.h"
#include "session/code.h"
#include "stream/branch_text.h"

static void print_disassembly(struct text_printer *printer, const struct instruction *instruction)
{
	struct buffer *out = printer->out;

	buffer_put_string(out, "\t\t");
	buffer_put_string(out, instruction->text);
	if (!instruction->is_branch)
		return;

	struct frame target = session_frame_at(printer->session, instruction->target, 0);

	if (!target.place->symbol)
		return;
	buffer_put_string(out, " <");
	text_escaped(out, span_of_string(target.place->symbol));
	if (frame_offset(&target))
		text_format(out, "+%#" PRIx64, frame_offset(&target));
	buffer_put_byte(out, '>');
}

void text_print_insn(struct text_printer *printer, uint64_t fields, const struct step *step)
{
	if (!(fields & TEXT_INSTRUCTION_FIELDS))
		return;

	const struct sample *sample = &step->sample;
	struct span insn = printer->branch.insn;
	bool is_traced = event_has_branch_info(step->record.event);
	struct instruction instruction = {0};

	/* A decoded sample brings its own bytes, or has no instruction, as at the start of a trace.
	 */
	if (!is_traced || (insn.size && fields & TEXT_DISASM)) {
		struct found_code code = session_find_code(
			printer->session, sample->ip, sample->cpumode == PERF_RECORD_MISC_KERNEL,
			LONGEST_INSTRUCTION);
		struct span bytes = is_traced ? insn : code.bytes;
		const char *problem =
			bytes.size
				? disasm_load(code.machine)
				: "their binary was not found; the kernel's is given with --vmlinux";

		if (problem)
			diag_repeated("some instructions are not shown: %s", problem);
		else
			disasm_decode(code.machine, bytes, sample->ip, &instruction);
		if (!is_traced)
			insn = span_of(bytes.data, instruction.size);
	}
	if (fields & TEXT_INSNLEN) {
		buffer_put_string(printer->out, " ilen: ");
		text_decimal(printer->out, insn.size, 0);
	}
	for (size_t i = 0; fields & TEXT_INSN && i < insn.size; i++) {
		buffer_put_string(printer->out, i ? " " : " insn: ");
		text_hex_zeros(printer->out, insn.data[i], 2);
	}
	if (fields & TEXT_DISASM && instruction.size)
		print_disassembly(printer, &instruction);
}
