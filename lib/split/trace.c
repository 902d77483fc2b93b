#include "split/trace.h"

#include "auxtrace/info.h"
#include "stream/sideband.h"

#define MOST_WAITING (32 * MIB)
#define MOST_LOGGED MIB /* for each ring */
#define PADDING 7       /* the most that a payload's size adds to its trace */

struct ring_log {
	uint64_t described; /* the offset at which the last AUX record ends */
	uint64_t written;   /* the same for the last payload that was released */
	struct buffer records;
};

struct waiting_payload {
	struct waiting_payload *next;
	struct ring_log *ring;
	uint64_t end;
	struct record record;
	uint8_t bytes[];
};

static struct ring_log *ring_of(struct piece_trace *trace, int32_t cpu, int32_t tid)
{
	uint32_t key = (uint32_t)(cpu < 0 || trace->by_thread ? tid : cpu);
	struct ring_log *ring = map_get(&trace->rings, key);

	if (!ring) {
		ring = memory_new(struct ring_log);
		map_put(&trace->rings, key, ring);
	}
	return ring;
}

/* Forgets the first `size` bytes of the log, but for the last record that says who is running. */
static void forget(struct ring_log *ring, size_t size)
{
	struct span rest = buffer_span(&ring->records);
	struct record record, running = {0};
	uint8_t *end = ring->records.data;

	while (ring->records.size - rest.size < size && record_next(&rest, &record)) {
		if (record.type != PERF_RECORD_AUX)
			running = record;
	}
	if (running.size)
		record_move_to(&end, &running);
	memmove(end, rest.data, rest.size);
	ring->records.size = (size_t)(end - ring->records.data) + rest.size;
}

static void forget_written(struct ring_log *ring)
{
	struct record record;
	struct aux_record aux;
	size_t size = 0;

	for (struct span rest = buffer_span(&ring->records); record_next(&rest, &record);) {
		if (record.type != PERF_RECORD_AUX || !aux_parse(&record, &aux))
			continue;
		if (aux.offset + aux.size > ring->written)
			break;
		size = ring->records.size - rest.size;
	}
	if (size)
		forget(ring, size);
}

bool piece_trace_hold(struct piece_trace *trace, const struct record *record)
{
	struct auxtrace_record fields;

	/* A snapshot has no AUX record to wait for, and a huge payload is not copied. */
	if (!trace->is_traced || trace->is_snapshot || !record->payload.size ||
	    record->payload.size > MOST_WAITING || !auxtrace_parse(record, &fields))
		return false;

	struct waiting_payload *payload =
		memory_alloc(sizeof(*payload) + record->size + record->payload.size);

	trace->by_thread = fields.cpu < 0;
	*payload = (struct waiting_payload){.ring = ring_of(trace, fields.cpu, fields.tid),
					    .end = fields.offset + fields.size,
					    .record = *record};
	payload->record.data = memcpy(payload->bytes, record->data, record->size);
	payload->record.payload.data =
		memcpy(payload->bytes + record->size, record->payload.data, record->payload.size);
	payload->record.payload_is_mapped = false;
	*(trace->oldest ? &trace->newest->next : &trace->oldest) = payload;
	trace->newest = payload;
	trace->waiting_size += sizeof(*payload) + record->payload.size;
	return true;
}

static void log_record(struct piece_trace *trace, const struct step *step)
{
	struct ring_log *ring = ring_of(trace, step->sample.cpu, step->sample.tid);
	struct aux_record aux;

	if (step->record.type == PERF_RECORD_AUX && aux_parse(&step->record, &aux))
		ring->described = aux.offset + aux.size;
	if (ring->records.size > MOST_LOGGED)
		forget(ring, MOST_LOGGED / 2);
	buffer_put_span(&ring->records, record_bytes(&step->record));
}

void piece_trace_learn(struct piece_trace *trace, const struct step *step)
{
	uint32_t type = step->record.type;
	struct auxtrace_info info = {0};

	if (type == RECORD_AUXTRACE_INFO) {
		trace->is_traced = auxtrace_info_parse(&step->record, &info);
		trace->is_snapshot = info.snapshot;
		auxtrace_info_free(&info);
	} else if (trace->is_traced && step->record.event &&
		   (type == PERF_RECORD_AUX || type == PERF_RECORD_ITRACE_START ||
		    type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)) {
		log_record(trace, step);
	}
}

const struct record *piece_trace_release(struct piece_trace *trace, bool all)
{
	struct waiting_payload *payload = trace->oldest, *released = trace->released;

	/* Only now, because writing it may have opened a piece that needed its records. */
	if (released) {
		released->ring->written = released->end;
		forget_written(released->ring);
		free(released);
		trace->released = NULL;
	}
	if (!payload || (!all && trace->waiting_size <= MOST_WAITING &&
			 payload->ring->described + PADDING < payload->end))
		return NULL;
	trace->oldest = payload->next;
	trace->waiting_size -= sizeof(*payload) + payload->record.payload.size;
	trace->released = payload;
	return &payload->record;
}

void piece_trace_repeat(const struct piece_trace *trace, struct buffer *out)
{
	map_for_each(slot, &trace->rings)
		buffer_put_span(out,
				buffer_span(&((struct ring_log *)map_slot_pointer(slot))->records));
}

void piece_trace_free(struct piece_trace *trace)
{
	map_for_each(slot, &trace->rings)
		buffer_free(&((struct ring_log *)map_slot_pointer(slot))->records);
	map_free_with_values(&trace->rings);
	*trace = (struct piece_trace){0};
}
