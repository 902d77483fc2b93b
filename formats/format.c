#include "formats/format.h"

static int flush_on_idle(void *output)
{
	output_flush(output);
	return -1;
}

void format_run(struct format *format, struct session *session, struct output *output)
{
	const struct step *step;

	reader_on_idle(session->reader, flush_on_idle, output);
	while (!output->failed && session_next_stream(session)) {
		if (format->begin_stream)
			format->begin_stream(format);
		while (!output->failed && (step = session_next(session))) {
			format->step(format, step);
			output_flush_if_full(output);
		}
		if (format->end_stream)
			format->end_stream(format);
		/* Ahead of the closing messages, for those who read both on one screen. */
		output_flush(output);
	}
	format->finish(format);
	output_flush(output);
}
