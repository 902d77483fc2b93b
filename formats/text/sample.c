#include "base/text.h"
#include "formats/text/printer.h"
#include "tracepoint/tracepoint.h"

#define IP_WIDTH 17

static void render_label(struct text_event *event, uint64_t period)
{
	struct buffer *label = &event->label;

	label->size = 0;
	if (event->fields & TEXT_PERIOD) {
		text_decimal(label, period, PERIOD_WIDTH);
		buffer_put_byte(label, ' ');
	}
	if (event->fields & TEXT_EVENT)
		buffer_put_span(label, buffer_span(&event->name));
	(void)buffer_reserve(label, TEXT_SLACK);
	event->label_period = period;
}

static inline void print_label(struct text_event *event, uint64_t period, struct buffer *out)
{
	if (unlikely(period != event->label_period || !event->label.capacity))
		render_label(event, period);
	text_close(out,
		   put_padded_text(text_open(out, event->label.size), buffer_span(&event->label)));
}

static void print_stack(struct text_printer *printer, uint64_t fields, const struct step *step)
{
	buffer_put_byte(printer->out, '\n');
	if (printer->options->empty_stacks)
		(void)session_stack(printer->session, printer->lookup); /* for its warnings */
	else
		callers_print_stack(&printer->callers, printer->frames, printer->session, step,
				    printer->lookup, fields, printer->out);
}

void text_print_sample(struct text_printer *printer, struct text_event *event,
		       const struct step *step)
{
	struct buffer *out = printer->out;
	uint64_t fields = event->fields;

	/* A group's counter has the fields of its leader's sample, but for the payload. */
	if (unlikely(step->is_group_read))
		fields &= ~fields_absent_from(step->sample_type & ~PERF_SAMPLE_RAW);

	if (unlikely(fields & TEXT_BRANCH_INFO || printer->options->trace_view) &&
	    !text_follow_decoded(printer, fields, step))
		return;

	bool shows_ip = (fields & TEXT_IP) && !event->shows_stack;
	bool names_ip = shows_ip && (fields & (TEXT_SYM | TEXT_DSO | TEXT_DSOFF | TEXT_SRCLINE));
	struct frame frame;

	/* Look up first, so that the names arrive from memory while the prefix is written. */
	if (names_ip) {
		frame = session_ip_frame(printer->session, printer->lookup);
		frame_prefetch(printer->frames, frame.place->id);
	}
	prefix_print(&printer->prefix, fields, event->shows_stack, step->thread, &step->sample,
		     &step->record, out);
	print_label(event, step->sample.period, out);
	if (unlikely(fields & (TEXT_FLAGS | TEXT_SYNTH)))
		text_print_flags(printer, fields, step);
	if ((fields & TEXT_TRACE) && event->tracepoint)
		tracepoint_print(event->tracepoint, step->sample.raw, out);
	if (unlikely(fields & TEXT_CALLINDENT) && event->is_branch)
		text_print_call(printer, fields, &step->sample);
	if (unlikely(fields & TEXT_LEADING_EXTRAS) && !event->is_branch)
		text_print_leading_extras(printer, fields, step);
	if (names_ip)
		frame_print_ip(printer->frames, fields, &frame, out);
	else if (shows_ip)
		text_hex(out, step->sample.ip, IP_WIDTH);
	else if (event->shows_stack)
		print_stack(printer, fields, step);
	if (unlikely(event->is_branch))
		text_print_branch_target(printer, fields, step);
	else if (unlikely(fields & TEXT_TRAILING_EXTRAS))
		text_print_trailing_extras(printer, fields, step);
	buffer_put_byte(out, '\n');
	if (unlikely(fields & TEXT_SRCCODE))
		text_print_source_code(printer, step);
}
