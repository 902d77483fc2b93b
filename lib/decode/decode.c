#include "decode/decode.h"

#include "decode/replay.h"
#include "stream/order/order.h"
#include "stream/spool.h"

#define RECORD_AUX_OUTPUT_HW_ID 21
#define CPUMSF_CONFIG 0xbd000        /* its PMU type is shared with other raw events */
#define HAS_HARDWARE_ID (1ULL << 55) /* a spare bit, so that the word is never 0 */

/* A stream that has been read to its end. */
struct held_stream {
	struct reader *reader;
	struct decoding *decoding;
	bool info_is_malformed;
	struct spool opening; /* the records up to the first that shows whether there is trace */
	struct spool untimed;
	struct order *timed;
	struct record first_timed;
	bool has_timed;
};

static void note_hardware_id(struct decoding *decoding, const struct record *record)
{
	struct cursor body = record_body(record);
	struct sample trailer;

	trailer_parse(record, &trailer);
	map_put_number(&decoding->hardware_ids, (uint32_t)trailer.cpu,
		       cursor_u64(&body) | HAS_HARDWARE_ID);
}

static bool pop(const struct held_stream *held, struct spool *spool, struct record *record)
{
	if (!spool_pop(spool, record))
		return false;
	if (record_is_from_kernel(record))
		record->event = header_event_of(held->decoding->header, record);
	return true;
}

/* An order_source that takes the trace out of the stream. */
static bool read_record(void *context, struct record *record)
{
	struct held_stream *held = context;
	struct decoding *decoding = held->decoding;

	while (!decoding->rings.failed &&
	       (pop(held, &held->opening, record) || reader_next(held->reader, record))) {
		switch (record->type) {
		case RECORD_AUXTRACE_INFO:
			held->info_is_malformed = !auxtrace_info_parse(record, &decoding->info);
			continue;
		case RECORD_AUXTRACE:
			trace_rings_add_payload(&decoding->rings, record);
			continue;
		case PERF_RECORD_AUX:
			trace_rings_add_aux(&decoding->rings, record, &decoding->info);
			return true;
		case RECORD_AUX_OUTPUT_HW_ID:
			note_hardware_id(decoding, record);
			return true;
		case RECORD_TIME_CONV:
			(void)time_conv_parse(record, &decoding->time_conv);
			return true;
		default:
			return true;
		}
	}
	return false;
}

static bool next_timed(struct held_stream *held, struct record *record)
{
	while (order_next(held->timed, record)) {
		if (record_time(record))
			return true;
		if (record->type != RECORD_FINISHED_ROUND)
			spool_push(&held->untimed, record);
	}
	return false;
}

/* The records without a time come first, in their order, and then the others by time. */
static bool next_held(struct held_stream *held, struct record *record)
{
	if (pop(held, &held->untimed, record))
		return true;
	if (!held->has_timed)
		return next_timed(held, record);
	*record = held->first_timed;
	held->has_timed = false;
	return true;
}

/* NULL after saying why there is none. */
static const struct decoder *decoder_of_kind(const struct decoding *decoding)
{
	const char *input = decoding->header->input, *library = NULL;

	switch (decoding->info.kind) {
	case AUXTRACE_INTEL_PT:
#ifdef HAVE_LIBIPT
		return &pt_decoder;
#endif
		library = "libipt";
		break;
	case AUXTRACE_CORESIGHT:
#ifdef HAVE_OPENCSD
		return &coresight_decoder;
#endif
		library = "OpenCSD";
		break;
	case AUXTRACE_INTEL_BTS:
		return &bts_decoder;
	case AUXTRACE_ARM_SPE:
		return &spe_decoder;
	case AUXTRACE_S390_CPUMSF:
		return &cpumsf_decoder;
	case AUXTRACE_HISI_PTT:
		diag_fail("%s: HiSilicon PTT trace holds PCIe packets, which are not samples; "
			  "pdump -D shows them",
			  input);
		return NULL;
	default:
		diag_fail("%s: hardware trace of kind %u is not supported", input,
			  decoding->info.kind);
		return NULL;
	}
	diag_fail("%s: decoding %s needs %s, which this pdecode was built without; install it and "
		  "build again, or decode on another machine",
		  input, auxtrace_kind_name(decoding->info.kind), library);
	return NULL;
}

static const struct event *find_traced(const struct decoding *decoding)
{
	const struct event *found = NULL;

	vector_for_each(event, &decoding->header->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		if (attr->type == decoding->info.pmu_type &&
		    (!found || attr->config == CPUMSF_CONFIG))
			found = *event;
	}
	return found;
}

static const struct decoder *choose_decoder(const struct held_stream *held)
{
	struct decoding *decoding = held->decoding;
	const char *input = decoding->header->input;

	if (held->info_is_malformed || !decoding->info.kind) {
		diag_fail("%s: the trace cannot be decoded, as its AUXTRACE_INFO record is %s",
			  input,
			  held->info_is_malformed ? "malformed or of a newer version" : "missing");
		return NULL;
	}

	const struct decoder *decoder = decoder_of_kind(decoding);

	decoding->traced = find_traced(decoding);
	if (decoder && !decoding->traced) {
		diag_fail(
			"%s: the trace cannot be decoded, as the event that recorded it is missing",
			input);
		return NULL;
	}
	return decoder;
}

static void fit_options(struct decoding *decoding, const struct decoder *decoder)
{
	struct itrace *itrace = &decoding->itrace;

	if (!itrace->given)
		(void)itrace_parse(itrace, decoder->default_itrace);
	for (int code = 'A'; code <= 'z'; code++) {
		char letter = (char)code;

		if (!itrace_has(itrace, letter) || strchr(decoder->letters, letter))
			continue;
		diag_warn("%s: the letter %c of --itrace does not apply to %s, which takes %s",
			  decoding->header->input, letter, auxtrace_kind_name(decoding->info.kind),
			  decoder->letters);
		itrace->letters &= ~itrace_bit(letter);
	}
	decoding->synth.skip = itrace->skip;
}

static bool has_trace_in_samples(const struct stream_header *header)
{
	vector_for_each(event, &header->events) {
		if (event_has(*event, PERF_SAMPLE_AUX))
			return true;
	}
	return false;
}

static void report(const struct decoding *decoding)
{
	const char *input = decoding->header->input;

	decoding_report_errors(decoding);
	if (has_trace_in_samples(decoding->header))
		diag_alert(
			"%s: the trace inside samples is left as it is; pdecode cannot decode it",
			input);
	else if (!decoding->rings.all.count)
		diag_alert("%s: there is no trace to decode%s", input,
			   decoding->rings.announced
				   ? ", although AUX records announce some; it was not saved"
				   : "");
	if (!decoding->follows_time &&
	    (itrace_has(&decoding->itrace, 'G') || itrace_has(&decoding->itrace, 'L')))
		diag_warn("%s: G and L add nothing, as the trace has no timestamps", input);
	diag_verbose("%s: made %llu samples from %llu bytes of %s", input,
		     (unsigned long long)decoding->synth.count,
		     (unsigned long long)decoding->rings.bytes_read,
		     auxtrace_kind_name(decoding->info.kind));
}

static void decode_held(struct held_stream *held, struct replay *replay)
{
	struct decoding *decoding = held->decoding;
	struct record record;

	synth_declare(&decoding->synth);
	replay_begin(replay);
	while (!replay->output->failed && next_held(held, &record)) {
		if (record.type != RECORD_ATTR)
			replay_record(replay, &record);
	}
	replay_end(replay);
	if (!replay->output->failed)
		report(decoding);
	if (replay->decoder->end)
		replay->decoder->end(decoding);
	vector_for_each(ring, &decoding->rings.all)
		free((*ring)->decoder);
}

/* False if the trace was refused, in which case nothing is written. */
static bool decode_trace(struct held_stream *held, struct writer *writer,
			 const struct output *output)
{
	struct decoding *decoding = held->decoding;
	struct replay replay = {
		.decoding = decoding, .decoder = choose_decoder(held), .output = output};

	if (!replay.decoder)
		return false;
	trace_rings_join(&decoding->rings, &decoding->info);
	synth_init(&decoding->synth, writer, decoding->header, decoding->traced);
	fit_options(decoding, replay.decoder);
	decoding->machine = machine_create();
	resolver_begin_stream(decoding->resolver, decoding->header, decoding->machine);

	bool accepted = replay.decoder->begin(decoding);

	if (accepted) {
		writer_begin(writer, decoding->header);
		decode_held(held, &replay);
	}
	synth_finish(&decoding->synth);
	resolver_end_stream(decoding->resolver);
	machine_destroy(decoding->machine);
	return accepted;
}

/* A recorder describes its trace before the first sample. */
static bool read_opening(struct held_stream *held)
{
	struct record record;

	while (reader_next(held->reader, &record)) {
		if (record.type == RECORD_AUXTRACE) /* which may be too large to copy */
			trace_rings_add_payload(&held->decoding->rings, &record);
		else
			spool_push(&held->opening, &record);
		if (record.type == RECORD_AUXTRACE_INFO || record.type == RECORD_AUXTRACE)
			return true;
		if (record.type == PERF_RECORD_SAMPLE)
			break;
	}
	return false;
}

static void copy_stream(struct held_stream *held, struct writer *writer,
			const struct output *output)
{
	const struct stream_header *header = held->decoding->header;
	struct record record;
	bool has_late_trace = false;

	writer_begin(writer, header);
	while (!output->failed &&
	       (pop(held, &held->opening, &record) || reader_next(held->reader, &record))) {
		has_late_trace |= record.type == RECORD_AUXTRACE;
		writer_put(writer, &record);
	}
	if (has_late_trace)
		diag_fail(
			"%s: the trace cannot be decoded, as no AUXTRACE_INFO record comes before the first sample",
			header->input);
	else if (header->events.count)
		diag_warn("%s: there is no hardware trace to decode", header->input);
}

static void decode_stream(struct decoding *decoding, struct reader *reader, struct writer *writer,
			  const struct output *output)
{
	struct held_stream held = {.reader = reader, .decoding = decoding};
	bool written = true;

	held.timed = order_create(&(struct order_options){.ignore_rounds = true}, reader,
				  read_record, &held);
	if (read_opening(&held)) {
		held.has_timed = next_timed(&held, &held.first_timed);
		written = decode_trace(&held, writer, output);
	} else {
		copy_stream(&held, writer, output);
	}
	if (written)
		writer_end(writer, reader_stream_is_whole(reader) && !order_failed(held.timed) &&
					   !held.opening.failed && !held.untimed.failed &&
					   !decoding->rings.failed);
	order_destroy(held.timed);
	spool_free(&held.opening);
	spool_free(&held.untimed);
}

void decode_run(const struct decode_options *options, struct reader *reader, struct writer *writer,
		const struct output *output)
{
	struct resolver *resolver = resolver_create(&options->names);

	while (!output->failed && reader_next_stream(reader)) {
		struct decoding *decoding = memory_new(struct decoding);

		decoding->itrace = options->itrace;
		decoding->header = reader_header(reader);
		decoding->resolver = resolver;
		decode_stream(decoding, reader, writer, output);
		trace_rings_free(&decoding->rings);
		auxtrace_info_free(&decoding->info);
		map_free(&decoding->hardware_ids);
		map_free(&decoding->running);
		free(decoding->missing_code);
		free(decoding->shared);
		free(decoding);
	}
	resolver_destroy(resolver);
}
