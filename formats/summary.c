#include "formats/summary.h"

#include "base/date.h"
#include "base/json.h"
#include "stream/time_span.h"

static double compression_ratio(const struct stream_header *header)
{
	return header->packed_bytes ? (double)header->unpacked_bytes / (double)header->packed_bytes
				    : 1;
}

static void put_type_name(struct buffer *out, uint32_t type)
{
	if (record_type_name(type))
		buffer_put_string(out, record_type_name(type));
	else
		text_format(out, "TYPE_%u", type);
}

static void put_seconds(struct buffer *out, uint64_t nanoseconds)
{
	text_decimal(out, nanoseconds / NS_PER_SECOND, 0);
	buffer_put_byte(out, '.');
	text_decimal_zeros(out, nanoseconds % NS_PER_SECOND / 1000, 6);
}

static void put_text_events(struct buffer *out, const struct summary *summary)
{
	struct loss *loss = &summary->counts->loss;

	vector_for_each(event, &summary->header->events) {
		const struct event_loss *totals = loss_of(loss, *event);

		buffer_put_string(out, "  event ");
		text_escaped(out, span_of_string((*event)->name));
		text_format(out, ": %llu samples, %llu lost, throttled %llu times for ",
			    (unsigned long long)totals->samples,
			    (unsigned long long)loss_of_event(loss, *event),
			    (unsigned long long)totals->throttles);
		put_seconds(out, totals->throttled_ns);
		buffer_put_string(out, " s\n");
	}
}

static bool span_of_samples(const struct summary *summary, struct time_span *span)
{
	return header_time_of_day(summary->header, summary->counts->first_time, &span->first) &&
	       header_time_of_day(summary->header, summary->counts->last_time, &span->last);
}

static void put_text_origin(struct buffer *out, const struct summary *summary)
{
	char first[DATE_TEXT_SIZE], last[DATE_TEXT_SIZE];
	struct time_span span;

	if (span_of_samples(summary, &span))
		text_format(out, "  recorded: %s to %s\n", date_text(span.first, 3, first),
			    date_text(span.last, 3, last));
	vector_for_each(label, &summary->header->labels) {
		buffer_put_string(out, "  label: ");
		text_escaped(out, span_of_string(label->key));
		buffer_put_byte(out, '=');
		text_escaped(out, span_of_string(label->value));
		buffer_put_byte(out, '\n');
	}
}

static void put_json_origin(struct buffer *out, const struct summary *summary)
{
	struct time_span span;

	if (span_of_samples(summary, &span)) {
		json_unsigned(out, "first_time_of_day_ns", span.first);
		json_unsigned(out, "last_time_of_day_ns", span.last);
	}
	if (summary->header->hostname)
		json_string(out, "host", summary->header->hostname);
	labels_put_json(out, &summary->header->labels);
}

void summary_put_text(struct buffer *out, const struct summary *summary)
{
	const struct stream_header *header = summary->header;
	const struct record_counts *counts = summary->counts;

	text_escaped(out, span_of_string(header->input));
	text_format(out, ": %s, %s, %s mode\n", summary->whole ? "whole" : "cut short or damaged",
		    header->sealed ? "sealed" : "not sealed", header->file_mode ? "file" : "pipe");
	vector_for_each(writer, &header->writers) {
		buffer_put_string(out, writer == header->writers.items ? "  written by: " : " | ");
		text_escaped(out, span_of_string(*writer));
	}
	if (header->writers.count)
		buffer_put_byte(out, '\n');
	if (header->packed_bytes)
		text_format(out, "  compression: %s, ratio %.2f\n",
			    header->dense ? "dense" : "zstd", compression_ratio(header));
	if (counts->last_time) {
		buffer_put_string(out, "  time span: ");
		put_seconds(out, counts->last_time - counts->first_time);
		buffer_put_string(out, " s, from ");
		put_seconds(out, counts->first_time);
		buffer_put_byte(out, '\n');
	}
	put_text_origin(out, summary);
	text_format(out, "  samples: %llu, lost %llu (%.2f%%)\n",
		    (unsigned long long)record_counts_samples(counts),
		    (unsigned long long)loss_total(&counts->loss),
		    record_counts_lost_percent(counts));
	if (counts->loss.side_band)
		text_format(out, "  lost records of tasks and mappings: %llu\n",
			    (unsigned long long)counts->loss.side_band);
	put_text_events(out, summary);
	buffer_put_string(out, "  records:\n");
	for (uint32_t type = 0; type < counts->by_type.count; type++) {
		if (!counts->by_type.items[type])
			continue;
		text_decimal(out, counts->by_type.items[type], 14);
		buffer_put_byte(out, ' ');
		put_type_name(out, type);
		buffer_put_byte(out, '\n');
	}
}

static void put_json_events(struct buffer *out, const struct summary *summary)
{
	struct loss *loss = &summary->counts->loss;

	buffer_put_string(out, ",\"events\":[");
	vector_for_each(event, &summary->header->events) {
		const struct event_loss *totals = loss_of(loss, *event);

		buffer_put_string(out, (*event)->index ? ",{\"name\":" : "{\"name\":");
		text_json(out, span_of_string((*event)->name));
		json_unsigned(out, "samples", totals->samples);
		json_unsigned(out, "lost", loss_of_event(loss, *event));
		json_unsigned(out, "throttles", totals->throttles);
		json_unsigned(out, "throttled_ns", totals->throttled_ns);
		buffer_put_byte(out, '}');
	}
	buffer_put_byte(out, ']');
}

static void put_json_records(struct buffer *out, const struct record_counts *counts)
{
	buffer_put_string(out, ",\"records\":{");
	for (uint32_t type = 0; type < counts->by_type.count; type++) {
		if (!counts->by_type.items[type])
			continue;
		buffer_put_byte(out, '"');
		put_type_name(out, type);
		text_format(out, "\":%llu,", (unsigned long long)counts->by_type.items[type]);
	}
	json_close(out, '}');
}

void summary_put_json(struct buffer *out, const struct summary *summary)
{
	const struct stream_header *header = summary->header;
	const struct record_counts *counts = summary->counts;

	buffer_put_string(out, "{\"input\":");
	text_json(out, span_of_string(header->input));
	json_bool(out, "whole", summary->whole);
	json_bool(out, "sealed", header->sealed);
	json_string(out, "mode", header->file_mode ? "file" : "pipe");
	buffer_put_string(out, ",\"writers\":[");
	vector_for_each(writer, &header->writers) {
		text_json(out, span_of_string(*writer));
		buffer_put_byte(out, ',');
	}
	json_close(out, ']');
	json_string(out, "compression",
		    !header->packed_bytes ? "none"
		    : header->dense       ? "dense"
					  : "zstd");
	text_format(out, ",\"compression_ratio\":%.3f", compression_ratio(header));
	json_unsigned(out, "first_time_ns", counts->first_time);
	json_unsigned(out, "last_time_ns", counts->last_time);
	json_unsigned(out, "duration_ns", counts->last_time - counts->first_time);
	json_unsigned(out, "samples", record_counts_samples(counts));
	json_unsigned(out, "lost", loss_total(&counts->loss));
	json_unsigned(out, "lost_side_band", counts->loss.side_band);
	text_format(out, ",\"lost_percent\":%.4f", record_counts_lost_percent(counts));
	put_json_origin(out, summary);
	put_json_events(out, summary);
	put_json_records(out, counts);
	buffer_put_string(out, "}\n");
}
