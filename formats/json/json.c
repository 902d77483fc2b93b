/*
 * JSON Lines, one object for each record. What repeats from sample to sample (the event, the
 * thread, the names of a place) is rendered once and copied.
 */
#include "base/json.h"
#include "aggregate/locations.h"
#include "base/arena.h"
#include "formats/format.h"
#include "formats/json/payload.h"
#include "formats/json/records.h"
#include "stream/branch_text.h"
#include "stream/sum.h"

#define THREAD_SLOTS 256

struct thread_text {
	uint64_t comm_version;
	int32_t pid, tid;
	struct buffer text;
};

struct json {
	struct consumer consumer;
	struct session *session;
	struct buffer *out;
	unsigned lookup; /* enum lookup_flags */
	struct thread_text threads[THREAD_SLOTS];
	/*
	 * By place id, the members between "ip" and "offset". The first text is for the place
	 * without its inline frames; then comes one for each inline frame, and one for their
	 * caller.
	 */
	VECTOR(struct span *) places;
	struct arena storage;
	struct buffer scratch;
};

static struct span keep_frame_text(struct json *json, const struct place *place,
				   const char *function, struct source_line source, bool inlined)
{
	struct buffer *text = &json->scratch;

	text->size = 0;
	buffer_put_byte(text, '"');
	json_string(text, "symbol", function ? function : "[unknown]");
	json_string(text, "dso", place->dso->path);
	if (source.file) {
		json_string(text, "file", source.file);
		json_unsigned(text, "line", source.line);
	}
	if (inlined)
		json_bool(text, "inlined", true);
	if (place->dso->in_kernel)
		json_bool(text, "kernel", true);
	return span_of(arena_copy(&json->storage, buffer_span(text)), text->size);
}

static struct span *render_place(struct json *json, const struct place *place)
{
	uint32_t count = place->inline_count;
	struct span *texts = arena_alloc(&json->storage, (count + 2) * sizeof(*texts));

	texts[0] = keep_frame_text(json, place, place->symbol, place_innermost_line(place), false);
	for (uint32_t i = 0; i < count; i++)
		texts[i + 1] = keep_frame_text(json, place, place->inlines[i].function,
					       place->inlines[i].source, true);
	texts[count + 1] = count ? keep_frame_text(json, place, place->symbol, place->source, false)
				 : texts[0];
	return texts;
}

/* Appends an object and a comma for the frame's function, after any for those inlined into it. */
static void put_frame(struct json *json, const struct frame *frame, bool expand_inlines)
{
	const struct place *place = frame->place;

	vector_extend(&json->places, (size_t)place->id + 1);
	if (unlikely(!json->places.items[place->id]))
		json->places.items[place->id] = render_place(json, place);

	const struct span *texts = json->places.items[place->id] + expand_inlines;

	for (uint32_t i = 0, last = expand_inlines ? place->inline_count : 0; i <= last; i++) {
		buffer_put_string(json->out, "{\"ip\":\"0x");
		text_hex(json->out, frame->ip, 0);
		buffer_put_span(json->out, texts[i]);
		if (i == last && place->symbol)
			json_address(json->out, "offset", frame_offset(frame));
		buffer_put_string(json->out, "},");
	}
}

static void put_stack(struct json *json, const struct event *event)
{
	const struct stack *stack = session_stack(json->session, json->lookup);
	bool expand_inlines = session_has_stacks(json->session, event);

	buffer_put_string(json->out, ",\"frames\":[");
	for (size_t i = 0; i < stack->count; i++)
		put_frame(json, &stack->frames[i], expand_inlines);
	json_close(json->out, ']');
	if (stack->cut)
		json_bool(json->out, "cut", true);
}

static void put_branch_end(struct json *json, uint64_t address)
{
	struct frame frame = session_frame_at(json->session, address, json->lookup);

	put_frame(json, &frame, false);
}

static void put_branches(struct json *json, struct words branches)
{
	struct buffer *out = json->out;

	buffer_put_string(out, ",\"branches\":[");
	for (size_t i = 0; i < branch_count(branches); i++) {
		struct branch branch = branch_at(branches, i);

		buffer_put_string(out, "{\"from\":");
		put_branch_end(json, branch.from);
		buffer_put_string(out, "\"to\":");
		put_branch_end(json, branch.to);
		buffer_put_string(out, "\"cycles\":");
		text_decimal(out, branch.cycles, 0);
		json_bool(out, "mispredicted", branch.mispredicted);
		buffer_put_string(out, "},");
	}
	json_close(out, ']');
}

static void put_extras(struct json *json, uint64_t sample_type, const struct sample_extras *extras)
{
	struct buffer *out = json->out;

	if (sample_type & PERF_SAMPLE_WEIGHT)
		json_unsigned(out, "weight", extras->weight);
	if (sample_type & PERF_SAMPLE_WEIGHT_STRUCT) {
		json_unsigned(out, "weight", (uint32_t)extras->weight);
		json_unsigned(out, "weight2", (uint16_t)(extras->weight >> 32));
		json_unsigned(out, "weight3", extras->weight >> 48);
	}
	if (sample_type & PERF_SAMPLE_DATA_SRC)
		json_address(out, "data_src", extras->data_src);
	if (sample_type & PERF_SAMPLE_TRANSACTION)
		json_address(out, "transaction", extras->transaction);
	if (sample_type & PERF_SAMPLE_PHYS_ADDR)
		json_address(out, "phys_addr", extras->phys_addr);
	if (sample_type & PERF_SAMPLE_CGROUP)
		json_unsigned(out, "cgroup", extras->cgroup);
	if (sample_type & PERF_SAMPLE_DATA_PAGE_SIZE)
		json_unsigned(out, "data_page_size", extras->data_page_size);
	if (sample_type & PERF_SAMPLE_CODE_PAGE_SIZE)
		json_unsigned(out, "code_page_size", extras->code_page_size);
	if (sample_type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(json, extras->branches);
}

static void put_branch_info(struct json *json, const struct branch_info *info)
{
	json->scratch.size = 0;
	branch_flags_describe(info->flags & ~BRANCH_FLAG_IN_TX, &json->scratch);
	if (json->scratch.size)
		json_string(json->out, "flags", buffer_string(&json->scratch));
	if (info->flags & BRANCH_FLAG_IN_TX)
		json_bool(json->out, "in_transaction", true);
	if (info->insn.size)
		json_hex_bytes(json->out, "insn", info->insn);
	if (info->instructions)
		json_unsigned(json->out, "instructions", info->instructions);
	if (info->cycles)
		json_unsigned(json->out, "cycles", info->cycles);
}

static void put_payload(struct json *json, const struct step *step)
{
	struct branch_info info;
	struct sample_sum sum;

	if (sum_parse(step->sample.raw, &sum)) {
		json_unsigned(json->out, "samples", sum.count);
		return;
	}
	if (sample_branch_info(step->record.event, &step->sample, &info)) {
		put_branch_info(json, &info);
		return;
	}

	const struct tracepoint *tracepoint = session_tracepoint(json->session, step->record.event);

	if (!tracepoint) {
		json_hex_bytes(json->out, "raw", step->sample.raw);
		return;
	}
	buffer_put_string(json->out, ",\"fields\":{");
	json_put_fields(json->out, tracepoint, step->sample.raw);
	json_close(json->out, '}');
}

static struct json *json_of(struct consumer *consumer)
{
	return container_of(consumer, struct json, consumer);
}

/* An event's state is the text with which its samples start. */
static void init_event(struct consumer *consumer, const struct event *event, void *text)
{
	(void)consumer;
	buffer_put_string(text, "{\"type\":\"sample\"");
	json_string(text, "event", event->name);
}

static void free_event(struct consumer *consumer, void *text)
{
	(void)consumer;
	buffer_free(text);
}

static struct span thread_text_of(struct json *json, const struct step *step)
{
	const struct sample *sample = &step->sample;
	struct thread_text *slot = &json->threads[(uint32_t)sample->tid % THREAD_SLOTS];

	if (unlikely(!slot->text.size || slot->comm_version != step->thread->comm_version ||
		     slot->pid != sample->pid || slot->tid != sample->tid)) {
		*slot = (struct thread_text){step->thread->comm_version, sample->pid, sample->tid,
					     slot->text};
		slot->text.size = 0;
		json_string(&slot->text, "comm", step->thread->comm);
		json_signed(&slot->text, "pid", sample->pid);
		json_signed(&slot->text, "tid", sample->tid);
	}
	return buffer_span(&slot->text);
}

static void put_sample(struct consumer *consumer, const struct step *step)
{
	struct json *json = json_of(consumer);
	const struct sample *sample = &step->sample;
	uint64_t sample_type = step->sample_type & step->record.event->attr.sample_type;
	struct buffer *out = json->out;

	buffer_put_span(out, buffer_span(session_event_state(json->session, step->record.event)));
	json_unsigned(out, "time", sample->time);
	json_put_time_of_day(out, &json->session->header->clocks[SAMPLE_CLOCK], sample->time);
	buffer_put_span(out, thread_text_of(json, step));
	if (sample->cpu != -1)
		json_signed(out, "cpu", sample->cpu);
	json_unsigned(out, "period", sample->period);
	if (sample_type & PERF_SAMPLE_ADDR)
		json_address(out, "addr", sample->addr);
	put_stack(json, step->record.event);
	if (event_is_each_branch(step->record.event)) {
		buffer_put_string(out, ",\"target\":");
		put_branch_end(json, sample->addr);
		out->size--; /* its comma */
	}
	if (sample->has_extras)
		put_extras(json, sample_type, &sample->extras);
	if ((sample_type & PERF_SAMPLE_RAW) && !step->is_group_read)
		put_payload(json, step);
	buffer_put_string(out, "}\n");
}

static void put_stat_round(struct consumer *consumer, const struct step *step)
{
	struct json *json = json_of(consumer);

	(void)step;
	vector_for_each(reading, &json->session->stat.round)
		json_put_reading(json->out, json->session->header, reading,
				 json->session->stat.time);
}

static void put_other(struct consumer *consumer, const struct step *step)
{
	json_put_record(json_of(consumer)->out, json_of(consumer)->session->header, step);
}

static void begin_stream(struct consumer *consumer)
{
	struct json *json = json_of(consumer);

	buffer_put_string(json->out, "{\"type\":\"stream\"");
	json_unsigned(json->out, "number", json->session->stream_number);
	buffer_put_string(json->out, "}\n");
}

static void finish(struct consumer *consumer)
{
	struct json *json = json_of(consumer);

	for (size_t i = 0; i < THREAD_SLOTS; i++)
		buffer_free(&json->threads[i].text);
	vector_free(&json->places);
	arena_free(&json->storage);
	buffer_free(&json->scratch);
	free(json);
}

static struct consumer *json_create(struct session *session, struct output *output,
				    const struct format_options *options)
{
	struct json *json = memory_new(struct json);

	json->consumer = (struct consumer){
		.output = output,
		.begin_stream = begin_stream,
		.sample = put_sample,
		.stat_round = put_stat_round,
		.other = put_other,
		.finish = finish,
		.event_state_size = sizeof(struct buffer),
		.init_event = init_event,
		.free_event = free_event,
	};
	json->session = session;
	json->out = &output->buffer;
	json->lookup = format_lookup_flags(options);
	return &json->consumer;
}

const struct output_format json_output_format = {
	.name = "json",
	.create = json_create,
	.fields = TEXT_SRCLINE,
};
