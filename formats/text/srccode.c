/* -F srccode: the text of each sample's source line. */
#include "aggregate/locations.h"
#include "base/text.h"
#include "formats/text/printer.h"

/* Tabs are kept, since they are the code's indentation. */
static void print_code(struct span code, struct buffer *out)
{
	size_t start = 0, end = 0;

	for (; end < code.size; end++) {
		if (code.data[end] == '\t') {
			text_escaped(out, span_of(code.data + start, end - start));
			buffer_put_byte(out, '\t');
			start = end + 1;
		}
	}
	text_escaped(out, span_of(code.data + start, end - start));
}

void text_print_source_code(struct text_printer *printer, const struct step *step)
{
	struct frame frame = session_ip_frame(printer->session, printer->lookup);
	struct source_line source = place_innermost_line(frame.place);
	struct last_srccode *last =
		&printer->last_srccode[(uint32_t)step->sample.tid % SRCCODE_THREADS];

	if (!source.file || !source.line ||
	    (last->tid == step->sample.tid && last->source.line == source.line &&
	     !strcmp(last->source.file, source.file)))
		return;
	*last = (struct last_srccode){step->sample.tid, source};

	struct span code = source_files_line(&printer->sources, source.file, source.line);

	if (!code.data)
		return;
	text_format(printer->out, "|%-8u ", source.line);
	print_code(code, printer->out);
	buffer_put_byte(printer->out, '\n');
}
