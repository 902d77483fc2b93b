/* The packets of Arm CoreSight, through OpenCSD's packet processors. */
#include "base/diag.h"
#include "formats/raw/packets.h"

#ifdef HAVE_OPENCSD
#include <opencsd/c_api/opencsd_c_api.h>

#include "auxtrace/etm_config.h"
#include "base/text.h"
#include "stream/sideband.h"

#define LOAD(name) ((__typeof__(name) *)packet_library_function("libopencsd_c_api.so.1", #name))
#define AUX_FLAG_UNFRAMED 0x100
#define FRAME_SIZE 16
#define MOST_WAITING 1024
#define MOST_WAITING_BYTES (64 * MIB)

/* Some bytes of one ring: a payload, or the span that an AUX record describes. */
struct extent {
	int32_t cpu, tid;
	uint64_t offset, size;
	uint8_t *bytes;  /* of a payload */
	uint64_t dumped; /* of a payload: where its last span ended */
	bool unframed;   /* of a span */
};

struct coresight_dump {
	VECTOR(struct extent) payloads, spans;
	uint64_t payload_bytes;
	struct map ids; /* by CPU, from AUX_OUTPUT_HW_ID records */
	bool unframed;  /* as the last AUX record said */
};

struct source {
	struct output *output;
	__typeof__(ocsd_pkt_str) *describe;
	ocsd_trace_protocol_t protocol;
	unsigned char id;
};

static ocsd_datapath_resp_t print_packet(const void *context, ocsd_datapath_op_t operation,
					 ocsd_trc_index_t index, const void *packet)
{
	const struct source *source = context;
	char text[1024];

	if (operation == OCSD_OP_DATA &&
	    source->describe(source->protocol, packet, text, sizeof(text)) == OCSD_OK) {
		text_format(&source->output->buffer, "\tIdx:%lu; ID:%x;\t", (unsigned long)index,
			    source->id);
		text_escaped(&source->output->buffer, span_of_string(text));
		buffer_put_byte(&source->output->buffer, '\n');
		output_flush_if_full(source->output);
	}
	return OCSD_RESP_CONT;
}

static void add_source(dcd_tree_handle_t tree, const struct etm_info *etm, const struct map *ids,
		       struct source *source)
{
	uint64_t id = map_get_number(ids, (uint32_t)etm->cpu) ?: etm->registers[TRCTRACEIDR];
	struct etm_info unit = *etm;

	/* OpenCSD 1.3 has no packet callback for ETE, whose packets its ETMv4 processor reads too.
	 */
	if (unit.protocol == ETM_ETE)
		unit.protocol = ETM_V4;

	struct etm_config config = etm_config_of(&unit, id & 0x7f);

	source->protocol = config.protocol;
	source->describe = LOAD(ocsd_pkt_str);
	if (LOAD(ocsd_dt_create_decoder)(tree, config.name, OCSD_CREATE_FLG_PACKET_PROC,
					 &config.registers, &source->id) == OCSD_OK)
		(void)LOAD(ocsd_dt_attach_packet_callback)(tree, source->id, OCSD_C_API_CB_PKT_SINK,
							   print_packet, source);
}

static void dump_span(struct packet_dump *dump, struct extent *payload, uint64_t start,
		      uint64_t end, bool unframed)
{
	__typeof__(ocsd_dt_process_data) *process = LOAD(ocsd_dt_process_data);
	size_t count = dump->info.etms.count;

	payload->dumped = max_u64(payload->dumped, end);
	if (!process || start >= end)
		return;

	struct source *sources = memory_zeroed(count + 1, sizeof(*sources));
	dcd_tree_handle_t tree = LOAD(ocsd_create_dcd_tree)(
		unframed ? OCSD_TRC_SRC_SINGLE : OCSD_TRC_SRC_FRAME_FORMATTED,
		OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);

	for (size_t i = 0; tree && i < count; i++) {
		const struct etm_info *etm = &dump->info.etms.items[i];

		sources[i].output = dump->output;
		if (!unframed || (payload->cpu < 0 ? !i : etm->cpu == payload->cpu))
			add_source(tree, etm, &dump->coresight->ids, &sources[i]);
	}
	text_format(&dump->output->buffer, ".\n. ... CoreSight Trace data: size %#zx bytes\n",
		    (size_t)(end - start));
	end -= unframed ? 0 : (end - start) % FRAME_SIZE;
	for (uint32_t used = 0; tree && start < end; start += used) {
		if (OCSD_DATA_RESP_IS_FATAL(process(
			    tree, OCSD_OP_DATA, (ocsd_trc_index_t)(payload->offset + start),
			    (uint32_t)min_u64(end - start, MIB), payload->bytes + start, &used)) ||
		    !used) {
			buffer_put_string(&dump->output->buffer, "\tBad packet!\n");
			break;
		}
	}
	if (tree)
		LOAD(ocsd_destroy_dcd_tree)(tree);
	free(sources);
}

/* Dumps the part of the span that the payload holds. Returns whether it holds the span's end. */
static bool dump_overlap(struct packet_dump *dump, struct extent *payload,
			 const struct extent *span)
{
	uint64_t end = span->offset + span->size - payload->offset;

	if ((payload->cpu < 0 ? payload->tid != span->tid : payload->cpu != span->cpu) ||
	    span->offset + span->size <= payload->offset)
		return false;
	dump_span(dump, payload, max_u64(span->offset, payload->offset) - payload->offset,
		  min_u64(end, payload->size), span->unframed);
	return end <= payload->size;
}

/* Forgets the payloads that are done. Those that no AUX record claims in time are dumped whole. */
static void release_payloads(struct packet_dump *dump, bool all)
{
	struct coresight_dump *state = dump->coresight;
	size_t kept = 0, count = state->payloads.count;

	vector_for_each(payload, &state->payloads) {
		bool is_done =
			payload->size - min_u64(payload->dumped, payload->size) < 8; /* padding */

		if (!is_done && !all && count <= MOST_WAITING &&
		    state->payload_bytes <= MOST_WAITING_BYTES) {
			state->payloads.items[kept++] = *payload;
			continue;
		}
		if (!is_done)
			dump_span(dump, payload, payload->dumped, payload->size, state->unframed);
		state->payload_bytes -= payload->size;
		count--;
		free(payload->bytes);
	}
	state->payloads.count = kept;
}

static void take_payload(struct packet_dump *dump, const struct auxtrace_record *trace,
			 struct span bytes)
{
	struct coresight_dump *state = dump->coresight;
	struct extent payload = {.cpu = trace->cpu,
				 .tid = trace->tid,
				 .offset = trace->offset,
				 .size = bytes.size,
				 .bytes = memory_copy(bytes)};
	size_t kept = 0;

	vector_for_each(span, &state->spans) {
		if (!dump_overlap(dump, &payload, span))
			state->spans.items[kept++] = *span;
	}
	state->spans.count = kept;
	state->payload_bytes += bytes.size;
	vector_push(&state->payloads, payload);
}

static void take_span(struct packet_dump *dump, const struct aux_record *aux,
		      const struct sample *trailer)
{
	struct coresight_dump *state = dump->coresight;
	struct extent span = {.cpu = trailer->cpu,
			      .tid = trailer->tid,
			      .offset = aux->offset,
			      .size = aux->size,
			      .unframed = aux->flags & AUX_FLAG_UNFRAMED};

	if (aux->flags & PERF_AUX_FLAG_OVERWRITE)
		span.offset -= min_u64(span.offset, span.size);
	state->unframed = span.unframed;
	vector_for_each(payload, &state->payloads) {
		if (dump_overlap(dump, payload, &span))
			return;
	}
	if (span.size && state->spans.count < MOST_WAITING * MOST_WAITING)
		vector_push(&state->spans, span);
}

void coresight_dump_take(struct packet_dump *dump, const struct step *step)
{
	const struct record *record = &step->record;
	struct cursor body = record_body(record);
	struct auxtrace_record trace;
	struct aux_record aux;

	if (!dump->coresight)
		dump->coresight = memory_new(struct coresight_dump);
	if (record->type == RECORD_AUXTRACE && auxtrace_parse(record, &trace))
		take_payload(dump, &trace, record->payload);
	else if (record->type == PERF_RECORD_AUX && aux_parse(record, &aux))
		take_span(dump, &aux, &step->sample);
	else if (record->type == PERF_RECORD_AUX_OUTPUT_HW_ID)
		map_put_number(&dump->coresight->ids, (uint32_t)step->sample.cpu,
			       cursor_u64(&body) & 0xff);
	release_payloads(dump, false);
}

void coresight_dump_end(struct packet_dump *dump)
{
	if (!dump->coresight)
		return;
	release_payloads(dump, true);
	vector_free(&dump->coresight->payloads);
	vector_free(&dump->coresight->spans);
	map_free(&dump->coresight->ids);
	free(dump->coresight);
	dump->coresight = NULL;
}
#else
void coresight_dump_take(struct packet_dump *dump, const struct step *step)
{
	(void)dump;
	if (step->record.type == RECORD_AUXTRACE)
		diag_repeated(
			"the packets of CoreSight are not shown: this pdump was built without OpenCSD");
}

void coresight_dump_end(struct packet_dump *dump)
{
	(void)dump;
}
#endif
