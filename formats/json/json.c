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
#include "select/events.h"

#define THREAD_SLOTS 256

struct thread_text {
	uint64_t comm_version;
	int32_t pid, tid;
	struct buffer text;
};

struct json {
	struct format format;
	struct session *session;
	struct buffer *out;
	struct format_options options;
	struct event_choice choice;
	struct stat_rounds counts;
	VECTOR(struct buffer) openings; /* by event index; empty until rendered */
	struct thread_text threads[THREAD_SLOTS];
	/*
	 * By place id, the members between "ip" and "offset": for the place as one frame, then for
	 * each level.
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
	struct stack stack = {0};

	buffer_put_string(json->out, ",\"frames\":[");
	if (!json->options.hide_call_graph && event_has_stacks(event))
		stack = *session_stack(json->session, 0);
	if (json->options.max_stack)
		stack.count = min_u64(stack.count, json->options.max_stack);
	for (size_t i = 0; i < stack.count; i++)
		put_frame(json, &stack.frames[i], true);
	if (!stack.count) {
		struct frame frame = session_ip_frame(json->session, 0);

		put_frame(json, &frame, false);
	}
	json_close(json->out, ']');
	if (stack.cut)
		json_bool(json->out, "cut", true);
}

static void put_branch_end(struct json *json, uint64_t address)
{
	struct frame frame = session_frame_at(json->session, address, 0);

	put_frame(json, &frame, false);
}

static void put_branches(struct json *json, struct words branches)
{
	struct buffer *out = json->out;

	buffer_put_string(out, ",\"branches\":[");
	for (size_t i = 0; i + 2 < branches.count; i += 3) {
		uint64_t word = words_at(branches, i + 2);
		struct perf_branch_entry entry = {0};

		memcpy((char *)&entry + 2 * sizeof(word), &word, sizeof(word));
		buffer_put_string(out, "{\"from\":");
		put_branch_end(json, words_at(branches, i));
		buffer_put_string(out, "\"to\":");
		put_branch_end(json, words_at(branches, i + 1));
		buffer_put_string(out, "\"cycles\":");
		text_decimal(out, entry.cycles, 0);
		json_bool(out, "mispredicted", entry.mispred);
		buffer_put_string(out, "},");
	}
	json_close(out, ']');
}

static void put_extras(struct json *json, const struct event *event,
		       const struct sample_extras *extras)
{
	struct buffer *out = json->out;

	if (event_has(event, PERF_SAMPLE_WEIGHT))
		json_unsigned(out, "weight", extras->weight);
	if (event_has(event, PERF_SAMPLE_WEIGHT_STRUCT)) {
		json_unsigned(out, "weight", (uint32_t)extras->weight);
		json_unsigned(out, "weight2", (uint16_t)(extras->weight >> 32));
		json_unsigned(out, "weight3", extras->weight >> 48);
	}
	if (event_has(event, PERF_SAMPLE_DATA_SRC))
		json_address(out, "data_src", extras->data_src);
	if (event_has(event, PERF_SAMPLE_TRANSACTION))
		json_address(out, "transaction", extras->transaction);
	if (event_has(event, PERF_SAMPLE_PHYS_ADDR))
		json_address(out, "phys_addr", extras->phys_addr);
	if (event_has(event, PERF_SAMPLE_CGROUP))
		json_unsigned(out, "cgroup", extras->cgroup);
	if (event_has(event, PERF_SAMPLE_DATA_PAGE_SIZE))
		json_unsigned(out, "data_page_size", extras->data_page_size);
	if (event_has(event, PERF_SAMPLE_CODE_PAGE_SIZE))
		json_unsigned(out, "code_page_size", extras->code_page_size);
	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		put_branches(json, extras->branches);
}

static void put_payload(struct json *json, const struct step *step)
{
	const struct tracepoint *tracepoint = session_tracepoint(json->session, step->record.event);

	if (!tracepoint) {
		json_hex_bytes(json->out, "raw", step->sample.raw);
		return;
	}
	buffer_put_string(json->out, ",\"fields\":{");
	json_put_fields(json->out, tracepoint, step->sample.raw);
	json_close(json->out, '}');
}

static struct span opening_of(struct json *json, const struct event *event)
{
	vector_extend(&json->openings, (size_t)event->index + 1);

	struct buffer *text = &json->openings.items[event->index];

	if (unlikely(!text->size)) {
		buffer_put_string(text, "{\"type\":\"sample\"");
		json_string(text, "event", event->name);
	}
	return buffer_span(text);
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

static void put_sample(struct json *json, const struct step *step)
{
	const struct sample *sample = &step->sample;
	struct buffer *out = json->out;

	buffer_put_span(out, opening_of(json, step->record.event));
	json_unsigned(out, "time", sample->time);
	buffer_put_span(out, thread_text_of(json, step));
	if (sample->cpu != -1)
		json_signed(out, "cpu", sample->cpu);
	json_unsigned(out, "period", sample->period);
	if (event_has(step->record.event, PERF_SAMPLE_ADDR))
		json_address(out, "addr", sample->addr);
	put_stack(json, step->record.event);
	if (sample->has_extras)
		put_extras(json, step->record.event, &sample->extras);
	if (event_has(step->record.event, PERF_SAMPLE_RAW))
		put_payload(json, step);
	buffer_put_string(out, "}\n");
}

static void forget_events(struct json *json)
{
	vector_for_each(text, &json->openings)
		buffer_free(text);
	json->openings.count = 0;
	event_choice_forget(&json->choice);
}

static void step_json(struct format *format, const struct step *step)
{
	struct json *json = container_of(format, struct json, format);
	const struct stream_header *header = json->session->header;

	if (likely(step->record.type == PERF_RECORD_SAMPLE)) {
		if (event_choice_takes(&json->choice, step->record.event))
			put_sample(json, step);
		return;
	}
	if (record_may_rename_events(&step->record))
		forget_events(json);
	if (!stat_rounds_apply(&json->counts, header, &step->record)) {
		json_put_record(json->out, header, step);
		return;
	}
	vector_for_each(count, &json->counts.round) {
		if (event_choice_takes(&json->choice, count->event))
			json_put_count(json->out, &json->counts, count);
	}
}

static void begin_json_stream(struct format *format)
{
	struct json *json = container_of(format, struct json, format);

	buffer_put_string(json->out, "{\"type\":\"stream\"");
	json_unsigned(json->out, "number", json->session->stream_number);
	buffer_put_string(json->out, "}\n");
}

static void end_json_stream(struct format *format)
{
	struct json *json = container_of(format, struct json, format);

	event_choice_end_stream(&json->choice, json->session->header);
	forget_events(json);
	stat_rounds_free(&json->counts);
	json->counts = (struct stat_rounds){0};
}

static void finish_json(struct format *format)
{
	struct json *json = container_of(format, struct json, format);

	event_choice_finish(&json->choice);
	for (size_t i = 0; i < THREAD_SLOTS; i++)
		buffer_free(&json->threads[i].text);
	vector_free(&json->openings);
	vector_free(&json->places);
	arena_free(&json->storage);
	buffer_free(&json->scratch);
	free(json);
}

struct format *json_format_create(struct session *session, struct output *output,
				  const struct format_options *options)
{
	struct json *json = memory_new(struct json);

	json->format = (struct format){.begin_stream = begin_json_stream,
				       .end_stream = end_json_stream,
				       .step = step_json,
				       .finish = finish_json};
	json->session = session;
	json->out = &output->buffer;
	json->options = *options;
	json->choice.wanted = options->event;
	return &json->format;
}
