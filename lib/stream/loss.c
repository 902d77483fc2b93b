#include "stream/loss.h"

#include "base/diag.h"
#include "stream/sample.h"
#include "stream/sideband.h"

/* Far more than can be throttled at once; a damaged stream must not grow the map without end. */
#define MOST_OPEN_THROTTLES 65536

static struct event_loss *loss_by_id(struct loss *loss, const struct stream_header *header,
				     const struct record *record, uint64_t id)
{
	const struct event *event = header_event_by_id(header, id);

	return loss_of(loss, event ? event : record->event);
}

static void apply_lost(struct loss *loss, const struct stream_header *header,
		       const struct record *record)
{
	struct lost_record lost;

	if (!lost_parse(record, &lost))
		return;

	struct event_loss *counts = loss_by_id(loss, header, record, lost.id);

	if (record_is_lost_side_band(record)) {
		loss->side_band += lost.count;
	} else if (record->type == PERF_RECORD_LOST) {
		counts->ring_drops += lost.count;
		loss->ring_drops += lost.count;
	} else if (record->misc & MISC_LOST_SAMPLES_BPF) {
		return; /* the user's own filter rejected them */
	} else if (!record_is_lost_total(record)) {
		counts->hardware_drops += lost.count;
	} else {
		counts->closing_total += lost.count;
		loss->closing_total += lost.count;
	}
}

static void apply_throttle(struct loss *loss, const struct stream_header *header,
			   const struct record *record)
{
	struct throttle_record throttle;

	if (!throttle_parse(record, &throttle))
		return;

	struct event_loss *counts = loss_by_id(loss, header, record, throttle.id);
	uint64_t since = map_get_number(&loss->throttled_since, throttle.stream_id);

	if (record->type == PERF_RECORD_THROTTLE) {
		counts->throttles++;
		if (loss->throttled_since.count == MOST_OPEN_THROTTLES)
			map_free(&loss->throttled_since);
		map_put_number(&loss->throttled_since, throttle.stream_id, throttle.time);
		return;
	}
	counts->unthrottles++;
	if (since && throttle.time > since)
		counts->throttled_ns += throttle.time - since;
	map_remove(&loss->throttled_since, throttle.stream_id);
}

void loss_apply(struct loss *loss, const struct stream_header *header, const struct record *record)
{
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
		apply_lost(loss, header, record);
	} else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
		apply_throttle(loss, header, record);
	} else if (record->type == RECORD_AUXTRACE) {
		loss->trace_bytes += record->payload.size;
	} else if (record->type == PERF_RECORD_AUX) {
		struct aux_record aux;

		loss->truncated_aux +=
			aux_parse(record, &aux) && aux.flags & PERF_AUX_FLAG_TRUNCATED;
	}
}

/*
 * Events share rings, and a LOST record has the id of whichever event wrote next. The closing
 * totals are exact for each event, so they are preferred if they add up to at least as much.
 */
static uint64_t lost_samples(const struct loss *loss, const struct event_loss *counts)
{
	return counts->hardware_drops + (loss->closing_total >= loss->ring_drops
						 ? counts->closing_total
						 : counts->ring_drops);
}

uint64_t loss_of_event(const struct loss *loss, const struct event *event)
{
	return event->index < loss->events.count
		       ? lost_samples(loss, &loss->events.items[event->index])
		       : 0;
}

uint64_t loss_total(const struct loss *loss)
{
	uint64_t total = 0;

	vector_for_each(counts, &loss->events)
		total += lost_samples(loss, counts);
	return total;
}

void loss_report(const struct loss *loss, const struct stream_header *header)
{
	unsigned long long lost = loss_total(loss), kept = 0, throttles = 0, unthrottles = 0,
			   throttled_ns = 0;

	vector_for_each(counts, &loss->events) {
		kept += counts->samples;
		throttles += counts->throttles;
		unthrottles += counts->unthrottles;
		throttled_ns += counts->throttled_ns;
	}
	if (lost)
		diag_alert("%s: %llu samples were lost while recording (%.2f%%); "
			   "record with larger buffers (-m, --buffer) or a lower rate",
			   header->input, lost,
			   100.0 * (double)lost / ((double)lost + (double)kept));
	if (loss->side_band)
		diag_alert(
			"%s: %llu records of tasks and mappings were lost while recording, so the "
			"samples of that time have no names",
			header->input, (unsigned long long)loss->side_band);
	if (throttles || unthrottles)
		diag_alert(
			"%s: the kernel throttled sampling (%llu throttle and %llu unthrottle records, "
			"%.3f s in all); record at a lower rate",
			header->input, throttles, unthrottles,
			(double)throttled_ns / NS_PER_SECOND);
	if (loss->trace_bytes)
		diag_repeated(
			"%s: its hardware trace is not decoded; put pdecode first, to turn it into samples",
			header->input);
	if (loss->truncated_aux)
		diag_alert(
			"%s: hardware trace was lost %llu times; record with a larger AUX buffer",
			header->input, (unsigned long long)loss->truncated_aux);
}

void loss_free(struct loss *loss)
{
	vector_free(&loss->events);
	map_free(&loss->throttled_since);
	loss->side_band = loss->truncated_aux = loss->trace_bytes = 0;
}
