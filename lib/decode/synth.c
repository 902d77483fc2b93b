#include "decode/synth.h"

#include "base/diag.h"
#include "stream/encode.h"
#include "stream/encode_sample.h"
#include "stream/header.h"

#define ID_DISTANCE 1000000000 /* from the traced event's first id, as in perf */
#define RUN_SIZE (4 * KIB)     /* no more than the seal covers with one checksum */

static uint64_t unused_id(struct synth *synth)
{
	while (!synth->next_id || map_get(&synth->header->events_by_id, synth->next_id))
		synth->next_id++;
	return synth->next_id++;
}

static void add_fields(struct event *event, uint64_t fields)
{
	event->attr.sample_type |= fields;
	event->layout = sample_layout_of(&event->attr);
}

static struct event *add_event(struct synth *synth, struct span attr, const uint64_t *ids,
			       size_t id_count)
{
	struct event *event = event_create(attr, (uint32_t)synth->events.count);

	for (size_t i = 0; i < id_count; i++)
		vector_push(&event->ids, ids[i]);
	if (!id_count)
		vector_push(&event->ids, unused_id(synth));
	add_fields(event, PERF_SAMPLE_IDENTIFIER);
	vector_push(&synth->events, event);
	return event;
}

void synth_init(struct synth *synth, struct writer *writer, const struct stream_header *header,
		const struct event *traced)
{
	*synth = (struct synth){.writer = writer, .header = header, .next_id = ID_DISTANCE};
	if (traced->ids.count)
		synth->next_id += traced->ids.items[0];
	vector_for_each(each, &header->events) {
		const struct event *event = *each;

		add_event(synth, event->attr_bytes, event->ids.items, event->ids.count)
			->branch_counters = event->branch_counters;
	}
}

const struct event *synth_add_event(struct synth *synth, const struct perf_event_attr *attr,
				    const char *name)
{
	struct event *event = add_event(
		synth, span_of(attr, min_u64(sizeof(*attr), ATTR_PORTABLE_SIZE)), NULL, 0);

	if (name)
		event_rename(event, span_of_string(name));
	return event;
}

void synth_add_fields(struct synth *synth, const struct event *event, uint64_t fields)
{
	add_fields(synth->events.items[event->index], fields);
}

void synth_declare(struct synth *synth)
{
	struct buffer attr = {0};

	vector_for_each(each, &synth->events) {
		const struct event *event = *each;
		size_t at = offsetof(struct perf_event_attr, sample_type),
		       end = at + sizeof(uint64_t);

		attr.size = 0;
		buffer_put(&attr, event->attr_bytes.data, at);
		buffer_put_u64(&attr, event->attr.sample_type);
		buffer_put(&attr, event->attr_bytes.data + end, event->attr_bytes.size - end);
		encode_attr(&synth->scratch, buffer_span(&attr), event->ids.items,
			    event->ids.count);
	}
	buffer_free(&attr);
	for (size_t i = synth->header->events.count; i < synth->events.count; i++) {
		if (!synth->events.items[i]->name_is_derived)
			encode_event_names(&synth->scratch, &synth->events.items[i], 1);
	}
	writer_put_built(synth->writer, &synth->scratch);
}

static void write_samples(struct synth *synth)
{
	if (synth->samples.size)
		writer_put(synth->writer, &(struct record){.data = synth->samples.data,
							   .size = (uint32_t)synth->samples.size,
							   .type = RECORD_SAMPLE_RUN});
	synth->samples.size = 0;
}

/* Makes a reader deliver all the timed records so far. */
static void write_rounds(struct synth *synth)
{
	struct buffer rounds = {0};

	write_samples(synth);
	if (!synth->out_of_order)
		encode_round_pair(&rounds);
	writer_put_built(synth->writer, &rounds);
	buffer_free(&rounds);
	synth->timed_bytes = 0;
}

static inline void before_record(struct synth *synth, bool timed)
{
	if (unlikely(synth->timed_bytes >= (timed ? ROUND_PAIR_INTERVAL : 1)))
		write_rounds(synth);
}

void synth_sample(struct synth *synth, const struct event *event, struct sample *sample)
{
	bool timed = event->layout.time;

	if (unlikely(synth->skip)) {
		synth->skip--;
		return;
	}
	before_record(synth, timed);

	size_t start = synth->samples.size;

	sample->id = event->ids.items[0];
	synth->count += encode_sample(&synth->samples, event, sample);
	synth->timed_bytes += timed ? synth->samples.size - start : 0;
	if (synth->samples.size >= RUN_SIZE)
		write_samples(synth);
}

/* Encodes the record for the output's version of its event. */
static void rewrite(struct synth *synth, const struct record *record, struct sample values)
{
	const struct event *event = synth->events.items[record->event->index];
	struct buffer *out = &synth->scratch;
	bool fits;

	if (!map_get(&synth->header->events_by_id, values.id))
		values.id = event->ids.items[0];
	if (record->type == PERF_RECORD_SAMPLE) {
		fits = encode_sample(out, event, &values);
	} else {
		buffer_put(out, record->data, record->size - record->event->layout.trailer_size);
		encode_trailer(out, event, &values);
		fits = out->size <= RECORD_MAX_SIZE;
	}
	if (fits) {
		record_set_size(out->data, (uint16_t)out->size);
		store_u16(out->data + offsetof(struct perf_event_header, misc), record->misc);
		writer_put_built(synth->writer, out);
	} else {
		diag_damage("%s: a record is left out, as its new fields make it too large",
			    synth->header->input);
		out->size = 0;
	}
}

void synth_pass(struct synth *synth, const struct record *record, const struct sample *changed)
{
	const struct event *event = record->event;
	bool timed = record_time(record);
	struct sample values;

	before_record(synth, timed);
	write_samples(synth);
	synth->timed_bytes += timed ? record->size : 0;
	if (changed)
		rewrite(synth, record, *changed);
	else if (event && sample_or_trailer_parse(record, &values) &&
		 (!event_has(event, PERF_SAMPLE_IDENTIFIER) || !event->ids.count ||
		  header_id_is_stray(synth->header, values.id)))
		rewrite(synth, record, values);
	else
		writer_put(synth->writer, record);
}

void synth_finish(struct synth *synth)
{
	write_samples(synth);
	vector_for_each(event, &synth->events)
		event_destroy(*event);
	vector_free(&synth->events);
	buffer_free(&synth->samples);
	buffer_free(&synth->scratch);
}
