/*
 * Addresses and their names as text.
 *
 * Escaping a name costs far more than copying it, and a profile has few distinct names. So
 * each symbol and dso is escaped once, and each frame of a stack is rendered once, inline
 * frames and source lines included. The cache is emptied whenever it outgrows a fixed size.
 */
#pragma once

#include "base/buffer.h"
#include "session/stack.h"

struct frame_printer;

struct frame_printer *frame_printer_create(bool full_source_path);
void frame_printer_destroy(struct frame_printer *printer);

/* In all of these, `fields` are those of formats/text/fields.h. */

/* " ADDRESS SYMBOL+0xOFFSET (DSO)", for a sample without a stack. */
void frame_print_ip(struct frame_printer *printer, uint64_t fields, const struct frame *frame,
		    struct buffer *out);
/* Prefetches the cache entry that frame_print_ip() will read. */
void frame_prefetch(struct frame_printer *printer, const struct frame *frame);
/* As frame_print_ip(), without the address and source line. */
void frame_print_names(struct frame_printer *printer, uint64_t fields, const struct frame *frame,
		       struct buffer *out);
/* A line for each frame, and for each function inlined there. */
void frame_print_stack(struct frame_printer *printer, uint64_t fields, const struct stack *stack,
		       struct buffer *out);
