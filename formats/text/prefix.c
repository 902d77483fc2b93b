#include "formats/text/prefix.h"

#include <stdio.h>

#include "base/text.h"

#define COMM_WIDTH 16
#define ID_WIDTH 5
#define MISC_WIDTH 6
#define SECONDS_WIDTH 5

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

static void render_ids(uint64_t fields, int32_t pid, int32_t tid, struct buffer *out)
{
	text_signed(out, fields & TEXT_PID ? pid : tid, ID_WIDTH);
	if ((fields & TEXT_PID) && (fields & TEXT_TID)) {
		buffer_put_byte(out, '/');

		size_t start = out->size;

		text_signed(out, tid, 0);
		pad_field(out, start, ID_WIDTH);
	}
	buffer_put_byte(out, ' ');
}

void prefix_cache_thread(struct prefix_printer *printer, struct cached_thread *cached, uint64_t key,
			 const void *ids, const char *comm)
{
	struct buffer *text = &printer->scratch;
	uint64_t fields = key % (1 << THREAD_STYLE_BITS) >> 1;

	cached->key = key;
	memcpy(cached->ids, ids, sizeof(cached->ids));
	text->size = 0;
	if (fields & TEXT_COMM)
		render_comm(comm, key & 1, text);
	if (fields & (TEXT_PID | TEXT_TID))
		render_ids(fields, cached->ids[0], cached->ids[1], text);
	cached->size = (uint32_t)min_u64(text->size, sizeof(cached->text));
	memcpy(cached->text, buffer_string(text), cached->size);
}

uint8_t *put_unusual_cpu(uint8_t *at, int32_t cpu)
{
	return at + snprintf((char *)at, TEXT_SLACK, "[%03d] ", cpu);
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

void prefix_start_second(struct prefix_printer *printer, uint64_t time)
{
	struct buffer *text = &printer->scratch;

	text->size = 0;
	text_decimal(text, time / NS_PER_SECOND, SECONDS_WIDTH);
	buffer_put_byte(text, '.');
	memcpy(printer->second_text, text->data, text->size);
	printer->second_size = (uint8_t)text->size;
	printer->second_start = time - time % NS_PER_SECOND;
	printer->second_length = min_u64(NS_PER_SECOND, UINT64_MAX - printer->second_start);
}

void prefix_print(struct prefix_printer *printer, uint64_t fields, bool has_stack,
		  const struct thread *thread, const struct sample *sample,
		  const struct record *record, struct buffer *out)
{
	uint8_t *at = put_thread(text_open(out, PREFIX_ROOM), printer,
				 prefix_thread_style(fields, has_stack), thread,
				 (int32_t[]){sample->pid, sample->tid});

	text_close(out, fields & TEXT_CPU ? put_cpu(at, sample->cpu) : at);
	if (unlikely(fields & TEXT_MISC))
		print_misc(record, out);
	if (unlikely(fields & TEXT_TOD)) {
		const struct clock_reference *clock =
			clock_reference_at(printer->clock, sample->time);

		print_time_of_day(&printer->date, clock->time_of_day + (sample->time - clock->time),
				  printer->options.ns, out);
		buffer_put_byte(out, ' ');
	}
	if (!(fields & TEXT_TIME))
		return;

	bool is_relative = printer->options.reltime || printer->options.deltatime;

	text_close(out,
		   put_time(text_open(out, 0), printer,
			    is_relative ? relative_time(printer, sample->time) : sample->time));
}
