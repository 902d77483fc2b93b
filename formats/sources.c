#include "formats/sources.h"

#include <inttypes.h>

#include "base/date.h"
#include "base/text.h"

void sources_put_text(struct buffer *out, const struct answer *answer)
{
	char first[DATE_TEXT_SIZE], last[DATE_TEXT_SIZE];

	buffer_put_string(out, "host\tfirst\tlast\tsamples\tevent\tlabels\n");
	vector_for_each(source, &answer->sources) {
		if (!source->samples)
			continue;
		text_escaped(out, span_of_string(*source->host ? source->host : "[unknown]"));
		text_format(out, "\t%s\t%s\t%" PRIu64 "\t", date_text(source->span.first, 3, first),
			    date_text(source->span.last, 3, last), source->samples);
		text_escaped(out, span_of_string(source->event));
		vector_for_each(label, &source->labels) {
			buffer_put_byte(out, '\t');
			text_escaped(out, span_of_string(label->key));
			buffer_put_byte(out, '=');
			text_escaped(out, span_of_string(label->value));
		}
		buffer_put_byte(out, '\n');
	}
}
