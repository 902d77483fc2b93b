#include "record/overwrite.h"

#include <errno.h>
#include <signal.h>

#include "base/diag.h"
#include "machine/synthesize.h"
#include "record/pins.h"
#include "record/sorted_log.h"

#define FIRST_TRIM_SIZE (256 * KIB)

struct overwrite {
	const struct stream_header *header;
	const ring_set *rings;
	struct machine *model; /* the state before the log's first record */
	struct sorted_log log, snapshot;
	struct pins pins;
	uint64_t limit, trim_size;
	uint64_t oldest_usable; /* older samples have lost their side-band records */
	uint64_t dropped_samples;
};

struct overwrite *overwrite_create(const struct stream_header *header, const ring_set *rings,
				   uint64_t limit)
{
	struct overwrite *overwrite = memory_new(struct overwrite);

	*overwrite = (struct overwrite){.header = header,
					.rings = rings,
					.model = machine_create(),
					.limit = max_u64(limit, 2 * FIRST_TRIM_SIZE),
					.trim_size = FIRST_TRIM_SIZE};
	return overwrite;
}

void overwrite_destroy(struct overwrite *overwrite)
{
	if (!overwrite)
		return;
	machine_destroy(overwrite->model);
	pins_keep_only(&overwrite->pins, span_of(NULL, 0));
	sorted_log_free(&overwrite->log);
	sorted_log_free(&overwrite->snapshot);
	free(overwrite);
}

/* The process that a side-band record is about, or 0 if it is about none. */
static uint32_t pid_of(const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_NAMESPACES:
		return load_u32(record->data + RECORD_HEADER_SIZE);
	default:
		return 0;
	}
}

static bool is_modelled(const struct record *record)
{
	return pid_of(record) && record->type != PERF_RECORD_NAMESPACES;
}

void overwrite_add_side_band(struct overwrite *overwrite, const struct record *record)
{
	pins_add(&overwrite->pins, record_bytes(record));
	if (!record_time(record) && is_modelled(record))
		machine_apply(overwrite->model, record);
	else
		sorted_log_add(&overwrite->log, record);
}

/* Applies the sorted log's records older than `time` to the model, and removes them. */
static void apply_log_before(struct overwrite *overwrite, uint64_t time, struct buffer *out)
{
	vector_for_each(entry, &overwrite->log.entries) {
		if (entry->time >= time)
			break;

		struct record record = sorted_log_record(&overwrite->log, entry);

		if (is_modelled(&record))
			machine_apply(overwrite->model, &record);
		else
			buffer_put_span(out, record_bytes(&record));
		entry->discarded = true;
	}
	sorted_log_compact(&overwrite->log);
}

static void note_process(struct map *pids, const struct record *record)
{
	struct sample sample;

	if (!sample_or_trailer_parse(record, &sample))
		return;
	map_put_number(pids, (uint32_t)sample.pid, 1);
}

/* A child starts with its parent's name and mappings, so it needs its parent's records too. */
static void add_ancestors(const struct overwrite *overwrite, struct map *pids)
{
	for (size_t i = overwrite->log.entries.count; i--;) {
		struct record record =
			sorted_log_record(&overwrite->log, &overwrite->log.entries.items[i]);
		struct task_record task;

		if (record.type == PERF_RECORD_FORK && task_parse(&record, &task) &&
		    map_get_number(pids, (uint32_t)task.pid))
			map_put_number(pids, (uint32_t)task.parent_pid, 1);
	}
}

/* Adds the processes that have records in the rings, and returns the oldest time there. */
static uint64_t scan_rings(const struct overwrite *overwrite, struct map *pids)
{
	struct buffer copy = {0};
	struct record record;
	uint64_t oldest = UINT64_MAX;

	vector_for_each(ring, overwrite->rings) {
		if (ring->kind != RING_BACKWARD)
			continue;
		copy.size = 0;
		ring_load_head(ring);
		ring_peek(ring, &copy);
		for (struct span rest = buffer_span(&copy);
		     header_next_record(overwrite->header, &rest, &record);) {
			if (!record.event || record_time(&record) < overwrite->oldest_usable)
				continue;
			oldest = min_u64(oldest, record_time(&record));
			note_process(pids, &record);
		}
	}
	buffer_free(&copy);
	return oldest;
}

/* Adds the log's processes that are still running, or whose EXIT the model needs. */
static void add_live_processes(const struct overwrite *overwrite, struct map *pids)
{
	struct map gone = {0};

	for (size_t i = overwrite->log.entries.count; i--;) {
		struct record record =
			sorted_log_record(&overwrite->log, &overwrite->log.entries.items[i]);
		uint32_t pid = pid_of(&record);

		if (!pid || map_get_number(pids, pid) || map_get_number(&gone, pid))
			continue;

		bool is_gone = record.type == PERF_RECORD_EXIT &&
			       !machine_find_process(overwrite->model, (int32_t)pid) &&
			       kill((int)pid, 0) != 0 && errno == ESRCH;

		map_put_number(is_gone ? &gone : pids, pid, 1);
	}
	map_free(&gone);
}

static bool concerns(const struct record *record, const struct map *pids)
{
	return !pid_of(record) || map_get_number(pids, pid_of(record));
}

static void release_pins(struct overwrite *overwrite)
{
	struct buffer records = {0};

	synthesize_processes(overwrite->model, &overwrite->model->processes,
			     overwrite->header->events.items[0], &records);
	buffer_put_span(&records, buffer_span(&overwrite->log.bytes));
	pins_keep_only(&overwrite->pins, buffer_span(&records));
	buffer_free(&records);
}

void overwrite_trim_log(struct overwrite *overwrite, struct buffer *out)
{
	struct sorted_log *log = &overwrite->log;
	struct map needed = {0};

	if (log->bytes.size < overwrite->trim_size)
		return;
	sorted_log_sort(log);
	apply_log_before(overwrite, scan_rings(overwrite, &needed), out);
	add_live_processes(overwrite, &needed);
	add_ancestors(overwrite, &needed);
	vector_for_each(entry, &log->entries) {
		struct record record = sorted_log_record(log, entry);

		entry->discarded = !concerns(&record, &needed);
	}
	sorted_log_compact(log);
	map_free(&needed);
	if (log->bytes.size > overwrite->limit / 2) {
		overwrite->oldest_usable = log->entries.items[log->entries.count / 2].time + 1;
		apply_log_before(overwrite, overwrite->oldest_usable, out);
	}
	overwrite->trim_size = max_u64(2 * log->bytes.size, FIRST_TRIM_SIZE);
	release_pins(overwrite);
}

void overwrite_add_to_snapshot(struct overwrite *overwrite, const struct record *record)
{
	if (record_time(record) >= overwrite->oldest_usable)
		sorted_log_add(&overwrite->snapshot, record);
	else
		overwrite->dropped_samples += record->type == PERF_RECORD_SAMPLE;
}

/* Appends the log from `*next` up to `time`, and applies those records to the model. */
static void put_log(struct overwrite *overwrite, size_t *next, uint64_t time,
		    const struct map *pids, struct buffer *out)
{
	struct sorted_log *log = &overwrite->log;

	for (; *next < log->entries.count && log->entries.items[*next].time <= time; ++*next) {
		struct record record = sorted_log_record(log, &log->entries.items[*next]);

		if (concerns(&record, pids))
			buffer_put_span(out, record_bytes(&record));
		if (is_modelled(&record))
			machine_apply(overwrite->model, &record);
		log->entries.items[*next].discarded = true;
	}
}

void overwrite_snapshot(struct overwrite *overwrite, bool last, struct buffer *out)
{
	struct sorted_log *snapshot = &overwrite->snapshot;
	struct map pids = {0};
	size_t next = 0, start = out->size;

	if (overwrite->dropped_samples)
		diag_warn("the snapshot leaves out its %llu oldest samples, whose tasks and "
			  "mappings no longer fit in --buffer",
			  (unsigned long long)overwrite->dropped_samples);
	overwrite->dropped_samples = 0;
	sorted_log_sort(snapshot);
	sorted_log_sort(&overwrite->log);
	if (snapshot->entries.count)
		apply_log_before(overwrite, snapshot->entries.items[0].time, out);
	vector_for_each(entry, &snapshot->entries) {
		struct record record = sorted_log_record(snapshot, entry);

		note_process(&pids, &record);
	}
	add_ancestors(overwrite, &pids);
	synthesize_processes(overwrite->model, &pids, overwrite->header->events.items[0], out);
	vector_for_each(entry, &snapshot->entries) {
		struct record record = sorted_log_record(snapshot, entry);

		put_log(overwrite, &next, entry->time, &pids, out);
		buffer_put_span(out, record_bytes(&record));
	}
	if (last)
		put_log(overwrite, &next, UINT64_MAX, &pids, out);
	sorted_log_compact(&overwrite->log);
	if (out->size > start)
		pins_save_replaced(&overwrite->pins, span_of(out->data + start, out->size - start));
	sorted_log_free(snapshot);
	map_free(&pids);
}
