#include "script/handler_names.h"

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

void put_identifier(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		bool is_letter = (*text >= 'a' && *text <= 'z') || (*text >= 'A' && *text <= 'Z');

		buffer_put_byte(out, is_letter || is_digit(*text) ? *text : '_');
	}
}

void put_tracepoint_handler_name(struct buffer *out, const struct tracepoint *tracepoint,
				 const char *separator)
{
	if (is_digit(*tracepoint->system)) /* 9p */
		buffer_put_byte(out, '_');
	put_identifier(out, tracepoint->system);
	buffer_put_string(out, separator);
	put_identifier(out, tracepoint->name);
}

void put_stat_handler_name(struct buffer *out, const struct event *event)
{
	buffer_put_string(out, "stat__");
	put_identifier(out, event->name);
}
