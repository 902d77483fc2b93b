#include "formats/text/prefix.h"

#include "base/text.h"

#define THREAD_FIELDS (TEXT_COMM | TEXT_PID | TEXT_TID)
#define COMM_WIDTH 16
#define ID_WIDTH 5
#define MISC_WIDTH 6
#define SECONDS_WIDTH 5
#define NS_PER_US 1000

static void pad_field(struct buffer *out, size_t start, size_t width)
{
	if (out->size - start < width)
		buffer_fill(out, ' ', width - (out->size - start));
}

static void render_comm(const char *comm, bool has_stack, struct buffer *out)
{
	size_t start = out->size;

	/* In the first column these would turn the line into a comment or a frame. */
	if ((*comm == '#' && (has_stack || strlen(comm) >= COMM_WIDTH)) ||
	    (*comm == ' ' && has_stack))
		text_format(out, "\\x%02x", *comm++);
	text_escaped(out, span_of_string(comm));

	size_t size = out->size - start;

	if (!has_stack && size < COMM_WIDTH) {
		pad_field(out, start, COMM_WIDTH);
		memmove(out->data + out->size - size, out->data + start, size);
		memset(out->data + start, ' ', COMM_WIDTH - size);
	}
	buffer_put_byte(out, ' ');
}

static void render_ids(uint64_t fields, const struct sample *sample, struct buffer *out)
{
	text_signed(out, fields & TEXT_PID ? sample->pid : sample->tid, ID_WIDTH);
	if ((fields & TEXT_PID) && (fields & TEXT_TID)) {
		buffer_put_byte(out, '/');

		size_t start = out->size;

		text_signed(out, sample->tid, 0);
		pad_field(out, start, ID_WIDTH);
	}
	buffer_put_byte(out, ' ');
}

static inline struct span thread_text(struct prefix_printer *printer, uint64_t fields,
				      bool has_stack, const struct thread *thread,
				      const struct sample *sample)
{
	struct cached_thread *cached =
		&printer->threads[(2 * (uint32_t)sample->tid + has_stack) % PREFIX_CACHED_THREADS];
	uint32_t style = (fields & THREAD_FIELDS) | (has_stack ? TEXT_IP : TEXT_TIME);

	if (unlikely(cached->comm_version != thread->comm_version || cached->style != style ||
		     cached->pid != sample->pid || cached->tid != sample->tid)) {
		struct buffer *text = &printer->scratch;

		text->size = 0;
		if (fields & TEXT_COMM)
			render_comm(thread->comm, has_stack, text);
		if (fields & (TEXT_PID | TEXT_TID))
			render_ids(fields, sample, text);
		cached->comm_version = thread->comm_version;
		cached->pid = sample->pid;
		cached->tid = sample->tid;
		cached->style = style;
		cached->size = (uint32_t)min_u64(text->size, sizeof(cached->text));
		memcpy(cached->text, buffer_string(text), cached->size);
	}
	return span_of(cached->text, cached->size);
}

static void print_unusual_cpu(int32_t cpu, struct buffer *out)
{
	buffer_put_string(out, cpu < 0 ? "[-" : "[");
	text_decimal_zeros(out, cpu < 0 ? -(int64_t)cpu : cpu, cpu < 0 ? 2 : 3);
	buffer_put_string(out, "] ");
}

static inline void print_cpu(int32_t cpu, struct buffer *out)
{
	if (unlikely((uint32_t)cpu > 999)) {
		print_unusual_cpu(cpu, out);
		return;
	}

	uint8_t *at = text_open(out, 0);

	*at++ = '[';
	at = put_low_digits(at, cpu, 3);
	*at++ = ']';
	*at++ = ' ';
	text_close(out, at);
}

/* One bit of `misc` has a different meaning in each of these record types. */
static const char *misc_letters(const struct record *record)
{
	if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		return "";
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return "M";
	case PERF_RECORD_COMM:
		return "E";
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
	default:
		return "";
	}
}

static void print_misc(const struct record *record, struct buffer *out)
{
	static const char *const modes[] = {"", "K", "U", "H", "G", "g", "", ""};
	size_t start = out->size;

	buffer_put_string(out, modes[record_cpumode(record)]);
	buffer_put_string(out, misc_letters(record));
	pad_field(out, start, MISC_WIDTH);
}

void print_time_of_day(struct cached_date *date, uint64_t since_epoch, bool nanoseconds,
		       struct buffer *out)
{
	time_t seconds = (time_t)(since_epoch / NS_PER_SECOND);
	uint64_t fraction = since_epoch % NS_PER_SECOND;
	struct tm local;

	if ((seconds != date->second || !*date->text) &&
	    (!localtime_r(&seconds, &local) ||
	     !strftime(date->text, sizeof(date->text), "%F %T.", &local)))
		*date->text = '\0';
	date->second = seconds;
	buffer_put_string(out, date->text);
	text_decimal_zeros(out, nanoseconds ? fraction : fraction / NS_PER_US, nanoseconds ? 9 : 6);
}

/* A record without a time, or a late one, shows as 0. */
static uint64_t relative_time(struct prefix_printer *printer, uint64_t time)
{
	uint64_t base = printer->base_time ? printer->base_time : time;

	printer->base_time = printer->options.deltatime && time ? time : base;
	return time > base ? time - base : 0;
}

static void start_second(struct prefix_printer *printer, uint64_t time)
{
	struct buffer *text = &printer->scratch;

	text->size = 0;
	text_decimal(text, time / NS_PER_SECOND, SECONDS_WIDTH);
	buffer_put_byte(text, '.');
	memcpy(printer->second_text, text->data, text->size);
	printer->second_size = (uint8_t)text->size;
	printer->second_start = time - time % NS_PER_SECOND;
}

static inline void print_time(struct prefix_printer *printer, uint64_t time, struct buffer *out)
{
	if (unlikely(printer->options.reltime || printer->options.deltatime))
		time = relative_time(printer, time);
	if (unlikely(time - printer->second_start >= NS_PER_SECOND ||
		     time < printer->second_start || !printer->second_size))
		start_second(printer, time);

	uint32_t fraction = (uint32_t)(time - printer->second_start);
	uint8_t *at = text_open(out, TEXT_SLACK);

	memcpy(at, printer->second_text, 16);
	at = put_low_digits(at + printer->second_size, fraction / NS_PER_US, 6);
	if (printer->options.ns)
		at = put_low_digits(at, fraction % NS_PER_US, 3);
	*at++ = ':';
	*at++ = ' ';
	text_close(out, at);
}

void prefix_print(struct prefix_printer *printer, uint64_t fields, bool has_stack,
		  const struct thread *thread, const struct sample *sample,
		  const struct record *record, struct buffer *out)
{
	struct span text = thread_text(printer, fields, has_stack, thread, sample);

	text_close(out, put_padded_text(text_open(out, text.size), text));
	if (fields & TEXT_CPU)
		print_cpu(sample->cpu, out);
	if (unlikely(fields & TEXT_MISC))
		print_misc(record, out);
	if (unlikely(fields & TEXT_TOD)) {
		const struct clock_reference *clock =
			clock_reference_at(printer->clock, sample->time);

		print_time_of_day(&printer->date, clock->time_of_day + (sample->time - clock->time),
				  printer->options.ns, out);
		buffer_put_byte(out, ' ');
	}
	if (fields & TEXT_TIME)
		print_time(printer, sample->time, out);
}
