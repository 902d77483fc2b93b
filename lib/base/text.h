/*
 * Numbers and untrusted strings appended to a buffer as text, without printf on the hot paths.
 *
 * A width pads with spaces on the left and never cuts. Text from a recording reaches output only
 * through an escaping function, whose result is valid UTF-8 free of control characters.
 */
#pragma once

#include "base/buffer.h"

void text_decimal(struct buffer *out, uint64_t value, unsigned width);
void text_signed(struct buffer *out, int64_t value, unsigned width);
void text_decimal_zeros(struct buffer *out, uint64_t value, unsigned width);
/* Lower case, with no 0x. */
void text_hex(struct buffer *out, uint64_t value, unsigned width);
void text_hex_zeros(struct buffer *out, uint64_t value, unsigned width);
void text_hex_bytes(struct buffer *out, struct span bytes);
/* Three digits and a unit, as in "850 ns", "12.3 ms" or "4000 s". */
void text_duration(struct buffer *out, uint64_t ns);
/* For cold paths. */
void text_format(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

bool text_is_utf8(struct span text);
/* Control characters, line separators and bytes that are not UTF-8 become \n, \t, \r or \xNN. */
void text_escaped(struct buffer *out, struct span text);
/*
 * A JSON string with its quotes, inert inside an HTML script element too. A byte that is not
 * UTF-8 becomes the four characters \xNN.
 */
void text_json(struct buffer *out, struct span text);
