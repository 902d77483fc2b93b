#include "formats/format.h"

extern const struct output_format text_output_format, raw_output_format, json_output_format,
	folded_output_format, flame_output_format, svg_output_format, pprof_output_format,
	timeline_output_format;

const struct output_format *const output_formats[] = {
	&text_output_format,   &raw_output_format,      &json_output_format,
	&folded_output_format, &flame_output_format,    &svg_output_format,
	&pprof_output_format,  &timeline_output_format, NULL,
};

const struct output_format *format_find(const char *name)
{
	const struct output_format *const *format = output_formats;

	while (*format && strcmp((*format)->name, name) != 0)
		format++;
	return *format;
}
