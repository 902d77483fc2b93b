#include "script/handler_names.h"

/* Not isalnum(), since the script may have changed the locale. */
#define DIGITS "0123456789"
#define ALPHANUMERICS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

size_t identifier_length(const char *text)
{
	return strspn(text, ALPHANUMERICS "_");
}

void put_identifier(struct buffer *out, const char *text)
{
	for (; *text; text++)
		buffer_put_byte(out, strchr(ALPHANUMERICS, *text) ? *text : '_');
}

void put_tracepoint_handler_name(struct buffer *out, const struct tracepoint *tracepoint,
				 const char *separator)
{
	if (strspn(tracepoint->system, DIGITS)) /* 9p */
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
