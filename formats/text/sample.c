#include "base/text.h"
#include "formats/text/printer.h"
#include "tracepoint/tracepoint.h"

#define PERIOD_WIDTH 10
#define IP_WIDTH 17
#define FLAGS_WIDTH 24

static void render_label(struct plan *plan, uint64_t period)
{
	struct buffer *label = &plan->label;

	label->size = 0;
	if (plan->fields & TEXT_PERIOD) {
		text_decimal(label, period, PERIOD_WIDTH);
		buffer_put_byte(label, ' ');
	}
	if (plan->fields & TEXT_EVENT)
		buffer_put_span(label, buffer_span(&plan->name));
	/* Only a decoded hardware trace has flags, but their column is always there. */
	if (plan->fields & TEXT_FLAGS)
		buffer_fill(label, ' ', FLAGS_WIDTH);
	(void)buffer_reserve(label, TEXT_SLACK);
	plan->label_period = period;
	plan->has_label = true;
}

static inline void print_label(struct plan *plan, uint64_t period, struct buffer *out)
{
	if (unlikely(period != plan->label_period || !plan->has_label))
		render_label(plan, period);
	text_close(out,
		   put_padded_text(text_open(out, plan->label.size), buffer_span(&plan->label)));
}

static void print_stack(struct text_printer *printer, uint64_t fields)
{
	buffer_put_byte(printer->out, '\n');
	frame_print_stack(printer->frames, fields, session_stack(printer->session, 0),
			  printer->options->max_stack, printer->out);
}

/* A counter that is read in its leader's sample has only that sample's fields, and no payload. */
static uint64_t borrowed_fields(const struct plan *plan, const struct step *step)
{
	uint64_t fields = plan->fields & ~(TEXT_TRACE | TEXT_BPF_OUTPUT);

	if (step->record.event->attr.sample_type & ~step->sample_type)
		fields &= ~fields_absent_from(
			&(struct event){.attr = {.type = step->record.event->attr.type,
						 .sample_type = step->sample_type}});
	return fields;
}

void text_print_sample(struct text_printer *printer, struct plan *plan, const struct step *step)
{
	struct buffer *out = printer->out;
	uint64_t fields = likely(!step->is_group_read) ? plan->fields : borrowed_fields(plan, step);
	bool shows_ip = (fields & TEXT_IP) && !plan->shows_stack;
	bool names_ip = shows_ip && (fields & (TEXT_SYM | TEXT_DSO | TEXT_DSOFF | TEXT_SRCLINE));
	struct frame frame;

	/*
	 * Looked up first, so that the names arrive from memory while the line's start is written.
	 */
	if (names_ip) {
		frame = session_ip_frame(printer->session, 0);
		frame_prefetch(printer->frames, &frame);
	}
	prefix_print(&printer->prefix, fields, plan->shows_stack, step->thread, &step->sample,
		     &step->record, out);
	print_label(plan, step->sample.period, out);
	if ((fields & TEXT_TRACE) && plan->tracepoint)
		tracepoint_print(plan->tracepoint, step->sample.raw, out);
	if (unlikely(fields & TEXT_LEADING_EXTRAS))
		text_print_leading_extras(printer, fields, step);
	if (names_ip)
		frame_print_ip(printer->frames, fields, &frame, out);
	else if (shows_ip)
		text_hex(out, step->sample.ip, IP_WIDTH);
	else if (plan->shows_stack)
		print_stack(printer, fields);
	if (unlikely(fields & TEXT_TRAILING_EXTRAS))
		text_print_trailing_extras(printer, fields, step);
	buffer_put_byte(out, '\n');
	if (unlikely(fields & TEXT_SRCCODE))
		text_print_source_code(printer, step);
}
