/* What sample.c prints, for whole batches of samples that show no more than the default fields. */
#include "formats/text/printer.h"
#include "tracepoint/tracepoint.h"

#define USUAL_FIELDS                                                                               \
	(TEXT_COMM | TEXT_PID | TEXT_TID | TEXT_CPU | TEXT_TIME | TEXT_PERIOD | TEXT_EVENT |       \
	 TEXT_TRACE | TEXT_IP | TEXT_SYM | TEXT_SYMOFF | TEXT_DSO | TEXT_BLANK)
#define LONGEST_LABEL 128
/* The session flushes between batches, which is usually enough. */
#define MOST_BUFFERED (512 * KIB)
#define LINE_ROOM (PREFIX_ROOM + 2 * LONGEST_LABEL + FRAME_ROOM)

bool text_plan_batches(struct consumer *consumer, const struct event *event,
		       struct batch_plan *plan)
{
	struct text_printer *printer = printer_of(consumer);
	const struct text_options *options = printer->options;
	struct text_event *text = session_event_state(printer->session, event);
	uint64_t fields = text->fields;

	if (!text->checked || (fields & ~(uint64_t)USUAL_FIELDS) || text->is_branch ||
	    ((fields & TEXT_IP) && !has_default_style(fields)) ||
	    ((fields & TEXT_CPU) && !event->layout.cpu) || text->name.size > LONGEST_LABEL ||
	    options->time.reltime || options->time.deltatime || options->trace_view ||
	    options->empty_stacks)
		return false;
	(void)buffer_reserve(&text->name, TEXT_SLACK);
	text->thread_style = prefix_thread_style(fields, text->shows_stack);
	text->addresses = text->shows_stack  ? SHOWS_STACK
			  : fields & TEXT_IP ? SHOWS_IP
					     : SHOWS_NO_ADDRESS;
	text->lookup = text->shows_stack ? leaf_lookup(printer->session, printer->lookup, fields)
					 : printer->lookup;
	*plan = (struct batch_plan){fields & TEXT_IP, text->lookup};
	printer->batches_have_ips |= plan->names_ip;
	printer->batches_have_stacks |= text->shows_stack;
	return true;
}

/* Finds each sample's entry in the cache of callers, and starts to fetch their text. */
static void find_callers(struct text_printer *printer, struct batch *batch)
{
	const struct callers_cache *cache = &printer->callers;
	const uint64_t names = names_fingerprint(printer->session);

	batch_for_each(sample, batch) {
		const struct text_event *text = sample->state;
		struct words chain = batch_body(sample).callchain;
		size_t leaf_index = text->shows_stack
					    ? chain_leaf_index(printer->session->options, chain,
							       sample->cpumode, sample->ip)
					    : 0;

		sample->stack.high = 0;
		if (likely(leaf_index)) {
			sample->stack = fingerprint_key_with(
				callers_fingerprint(callchain_fingerprint(chain, leaf_index), names,
						    sample->thread->process),
				text->fields);
			stack_cache_prefetch(&cache->offsets, sample->stack);
		}
	}
	batch_for_each(sample, batch) {
		if (likely(stack_cache_find(&cache->offsets, &sample->stack)))
			__builtin_prefetch(cache->texts.data + sample->stack.number);
		else
			sample->stack.high = 0;
	}
}

/* A sampling frequency gives each sample of a hardware event a period of its own. */
NEVER_INLINE uint8_t *put_other_label(uint8_t *at, const struct text_event *text, uint64_t period)
{
	memset(at, ' ', 16);
	at = put_decimal(at + PERIOD_WIDTH - min_u64(decimal_length(period), PERIOD_WIDTH), period);
	*at++ = ' ';
	return text->fields & TEXT_EVENT ? put_padded_text(at, buffer_span(&text->name)) : at;
}

/* Up to the event's name and its payload. Needs LINE_ROOM open at `at`, and leaves FRAME_ROOM. */
ALWAYS_INLINE uint8_t *put_start(uint8_t *at, struct text_printer *printer,
				 const struct batch_sample *sample, struct buffer *out)
{
	const struct text_event *text = sample->state;
	const struct thread *thread = sample->thread;
	uint64_t fields = text->fields, period;

	at = put_thread(at, &printer->prefix, text->thread_style, thread, &thread->pid);
	if (fields & TEXT_CPU)
		at = put_cpu(at, batch_cpu(sample));
	if (likely(fields & TEXT_TIME))
		at = put_time(at, &printer->prefix, sample->record->time);
	if ((fields & TEXT_PERIOD) && (period = batch_period(sample, false)) != text->label_period)
		at = put_other_label(at, text, period);
	else
		at = put_padded_text(at, buffer_span(&text->label));
	if (!text->tracepoint)
		return at;
	text_close(out, at);
	tracepoint_print(text->tracepoint, batch_body(sample).raw, out);
	return text_open(out, FRAME_ROOM);
}

/* Each line finds LINE_ROOM open, as long as the buffer holds less than MOST_BUFFERED. */
static uint8_t *open_lines(struct output *output)
{
	if (output->buffer.size >= MOST_BUFFERED)
		output_flush(output);
	return text_open(&output->buffer, MOST_BUFFERED + LINE_ROOM - output->buffer.size);
}

void text_print_batch(struct consumer *consumer, struct batch *batch)
{
	struct text_printer *printer = printer_of(consumer);
	struct frame_printer *frames = printer->frames;
	struct output *output = consumer->output;
	struct buffer *out = &output->buffer;
	uint64_t clears = printer->callers.clears;

	if (printer->batches_have_ips) {
		batch_for_each(sample, batch)
			frame_prefetch(frames, sample->place_id);
	}
	if (printer->batches_have_stacks)
		find_callers(printer, batch);

	uint8_t *at = open_lines(output);

	batch_for_each(sample, batch) {
		const struct text_event *text = sample->state;
		bool has_place = sample->place_id != NO_PLACE;

		if (text->addresses == SHOWS_IP && likely(has_place)) {
			at = put_start(at, printer, sample, out);
			*at++ = ' ';
			at = put_default_frame(at, frames, sample->ip, sample->address,
					       sample->place_id, out);
			*at++ = '\n';
		} else if (text->addresses == SHOWS_NO_ADDRESS) {
			at = put_start(at, printer, sample, out);
			*at++ = '\n';
		} else if (has_place && sample->stack.high && clears == printer->callers.clears) {
			at = put_start(at, printer, sample, out);
			*at++ = '\n';
			at = put_leaf(at, frames, text->fields, text->lookup, sample->address,
				      sample->place_id, out);
			at = put_any_text(at, callers_text(&printer->callers, sample->stack.number),
					  out);
			*at++ = '\n';
			stack_cache_count(printer->session, sample->stack, 1);
		} else {
			text_close(out, at);
			batch_deliver(batch, sample);
			at = open_lines(output);
		}
		if (unlikely(at >= out->data + MOST_BUFFERED)) {
			text_close(out, at);
			at = open_lines(output);
		}
	}
	text_close(out, at);
}
