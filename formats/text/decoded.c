/* The samples and errors that pdecode makes of hardware trace. */
#include <inttypes.h>

#include "auxtrace/info.h"
#include "base/diag.h"
#include "base/text.h"
#include "formats/text/printer.h"
#include "stream/branch_text.h"

#define FLAGS_WIDTH 24
#define SYNTH_WIDTH 34
#define ADDRESS_WIDTH 16
#define CALL_TRACE_DSO_WIDTH 50
#define INDENT 4
#define NAME_FIELDS (TEXT_SYM | TEXT_DSO | TEXT_DSOFF)
/* What --itrace=c and r keep. */
#define CALLS (BRANCH_FLAG_CALL | BRANCH_FLAG_ASYNC | BRANCH_FLAG_TRACE_END)
#define RETURNS (BRANCH_FLAG_RETURN | BRANCH_FLAG_TRACE_BEGIN)

static void pad(struct buffer *out, size_t start, size_t width)
{
	buffer_fill(out, ' ', width - min_u64(out->size - start, width));
}

bool text_follow_decoded(struct text_printer *printer, uint64_t fields, const struct step *step)
{
	const struct event *event = step->record.event;
	enum trace_view view = printer->options->trace_view;
	bool is_branch = event_is_each_branch(event);
	const struct branch_info *info = &printer->branch;

	if (fields & TEXT_BRANCH_INFO || view)
		(void)sample_branch_info(event, &step->sample, &printer->branch);
	if (fields & TEXT_CALLINDENT && is_branch)
		printer->depth = calls_follow(&printer->calls, &step->sample, info, 0)->count;
	if (!view || !event_has_branch_info(event))
		return true;
	printer->view_has_samples |= is_branch != (view == VIEW_INSTRUCTIONS);
	if (view == VIEW_INSTRUCTIONS)
		return !is_branch;
	return is_branch && info->flags & (view == VIEW_CALLS ? CALLS : CALLS | RETURNS);
}

void text_report_view(const struct text_printer *printer)
{
	enum trace_view view = printer->options->trace_view;

	if (view && !printer->view_has_samples)
		diag_warn("the input has no decoded %s; put pdecode --itrace=%s before pdump",
			  view == VIEW_INSTRUCTIONS ? "instructions" : "branches",
			  view == VIEW_INSTRUCTIONS ? "i1ie" : "cre");
}

void text_print_flags(struct text_printer *printer, uint64_t fields, const struct step *step)
{
	struct buffer *out = printer->out;
	size_t start = out->size;

	if (fields & TEXT_FLAGS) {
		buffer_put_string(out, "  ");
		branch_flags_describe(printer->branch.flags, out);
		pad(out, start, FLAGS_WIDTH);
	}
	if (fields & TEXT_SYNTH) {
		start = out->size;
		synthesized_describe(step->record.event, step->sample.raw, out);
		pad(out, start, SYNTH_WIDTH);
	}
}

void text_print_ipc(struct text_printer *printer)
{
	uint64_t instructions = printer->branch.instructions, cycles = printer->branch.cycles;

	if (instructions && cycles)
		text_format(printer->out,
			    " \t IPC: %" PRIu64 ".%02" PRIu64 " (%" PRIu64 "/%" PRIu64 ") ",
			    instructions / cycles, instructions * 100 / cycles % 100, instructions,
			    cycles);
}

/* The function that is entered or left, indented by its depth, in a column that follows it. */
void text_print_call(struct text_printer *printer, uint64_t fields, const struct sample *sample)
{
	struct buffer *out = printer->out;
	uint32_t flags = printer->branch.flags;
	uint64_t address = flags & (BRANCH_FLAG_CALL | BRANCH_FLAG_TRACE_BEGIN)   ? sample->addr
			   : flags & (BRANCH_FLAG_RETURN | BRANCH_FLAG_TRACE_END) ? sample->ip
										  : 0;

	if ((fields & (TEXT_DSO | TEXT_IP | TEXT_ADDR)) == TEXT_DSO) {
		buffer_put_byte(out, '(');

		size_t dso_start = out->size;

		text_escaped(out, span_of_string(session_ip_frame(printer->session, printer->lookup)
							 .place->dso->path));
		pad(out, dso_start,
		    printer->options->trace_view == VIEW_CALLS ? CALL_TRACE_DSO_WIDTH : 0);
		buffer_put_string(out, ")\t");
	}

	size_t start = out->size;

	if (address) {
		const char *name =
			session_frame_at(printer->session, address, printer->lookup).place->symbol;

		buffer_fill(out, ' ', INDENT * (printer->depth + !!(flags & BRANCH_FLAG_RETURN)));
		if (name)
			text_escaped(out, span_of_string(name));
		else
			text_hex(out, address, ADDRESS_WIDTH);
	}

	size_t width = out->size - start;

	if (width > printer->call_width || (width && width + 52 < printer->call_width))
		printer->call_width = (width + INDENT + 31) / 32 * 32;
	pad(out, start, printer->call_width);
}

void text_print_branch_target(struct text_printer *printer, uint64_t fields,
			      const struct step *step)
{
	if (fields & TEXT_ADDR && fields & NAME_FIELDS) {
		struct frame frame =
			session_frame_at(printer->session, step->sample.addr, printer->lookup);

		buffer_put_string(printer->out, " =>");
		frame_print_ip(printer->frames, fields & ~(uint64_t)TEXT_SRCLINE, &frame,
			       printer->out);
	} else if (fields & TEXT_ADDR) {
		buffer_put_string(printer->out, " => ");
		text_hex(printer->out, step->sample.addr, ADDRESS_WIDTH);
	}
	if (fields & TEXT_IPC)
		text_print_ipc(printer);
	text_print_insn(printer, fields, step);
}

void text_print_trace_error(const struct record *record, struct buffer *out)
{
	struct auxtrace_error error;

	if (!auxtrace_error_parse(record, &error))
		return;
	buffer_put_string(out, " instruction trace error type 1 time ");
	if (error.time)
		text_format(out, "%llu.%09llu", error.time / NS_PER_SECOND,
			    error.time % NS_PER_SECOND);
	else
		buffer_put_byte(out, '0');
	text_format(out, " cpu %d pid %d tid %d ip %#" PRIx64 " code %u: ", error.cpu, error.pid,
		    error.tid, error.ip, error.code);
	text_escaped(out, error.message);
	buffer_put_byte(out, '\n');
}
