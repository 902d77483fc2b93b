#include "record/overwrite.h"

#include <errno.h>
#include <signal.h>

#include "base/diag.h"
#include "machine/machine.h"
#include "record/batch.h"
#include "record/sorted_log.h"
#include "stream/encode.h"

#define FIRST_TIDY_SIZE (256 * KIB)

struct flight {
	const struct stream_header *header;
	const ring_set *rings;
	struct machine *model; /* as things were before the log's first record */
	struct timeline log, snapshot;
	uint64_t limit, tidy_size;
	uint64_t horizon; /* older samples can no longer be named */
	uint64_t given_up;
};

struct flight *flight_create(const struct stream_header *header, const ring_set *rings,
			     uint64_t limit)
{
	struct flight *flight = memory_new(struct flight);

	*flight = (struct flight){.header = header,
				  .rings = rings,
				  .model = machine_create(),
				  .limit = max_u64(limit, 2 * FIRST_TIDY_SIZE),
				  .tidy_size = FIRST_TIDY_SIZE};
	return flight;
}

void flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	machine_destroy(flight->model);
	timeline_free(&flight->log);
	timeline_free(&flight->snapshot);
	free(flight);
}

/* The process that a side-band record is about, or 0 if it is about none. */
static uint32_t subject_of(const struct record *record)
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
	return subject_of(record) && record->type != PERF_RECORD_NAMESPACES;
}

void flight_log(struct flight *flight, const struct record *record)
{
	if (!record_time(record) && is_modelled(record))
		machine_apply(flight->model, record);
	else
		timeline_add(&flight->log, record);
}

/* Folds the sorted log up to `time`, that moment excluded. */
static void fold_before(struct flight *flight, uint64_t time, struct buffer *out)
{
	vector_for_each(moment, &flight->log.moments) {
		if (moment->time >= time)
			break;

		struct record record = timeline_record(&flight->log, moment);

		if (is_modelled(&record))
			machine_apply(flight->model, &record);
		else
			buffer_put_span(out, record_bytes(&record));
		moment->discarded = true;
	}
	timeline_compact(&flight->log);
}

static void note_process(struct map *pids, const struct record *record)
{
	struct sample sample;

	if (record->type != PERF_RECORD_SAMPLE)
		trailer_parse(record, &sample);
	else if (!sample_parse(record, &sample))
		return;
	map_put_number(pids, (uint32_t)sample.pid, 1);
}

/* A child starts with its parent's name and mappings, so it needs its parent's records too. */
static void add_ancestors(const struct flight *flight, struct map *pids)
{
	for (size_t i = flight->log.moments.count; i--;) {
		struct record record = timeline_record(&flight->log, &flight->log.moments.items[i]);
		struct task_record task;

		if (record.type == PERF_RECORD_FORK && task_parse(&record, &task) &&
		    map_get_number(pids, (uint32_t)task.pid))
			map_put_number(pids, (uint32_t)task.parent_pid, 1);
	}
}

/* Adds the processes that have records in the rings, and returns the oldest time there. */
static uint64_t survey_rings(const struct flight *flight, struct map *pids)
{
	struct buffer copy = {0};
	struct record record;
	uint64_t oldest = UINT64_MAX;

	vector_for_each(ring, flight->rings) {
		if (ring->kind != RING_BACKWARD)
			continue;
		copy.size = 0;
		ring_look(ring);
		ring_peek(ring, &copy);
		for (struct span rest = buffer_span(&copy);
		     batch_next(&rest, flight->header, &record);) {
			if (!record.event || record_time(&record) < flight->horizon)
				continue;
			oldest = min_u64(oldest, record_time(&record));
			note_process(pids, &record);
		}
	}
	buffer_free(&copy);
	return oldest;
}

/* Adds the processes of the log that may yet be sampled, or whose exit the model must see. */
static void add_living(const struct flight *flight, struct map *pids)
{
	struct map gone = {0};

	for (size_t i = flight->log.moments.count; i--;) {
		struct record record = timeline_record(&flight->log, &flight->log.moments.items[i]);
		uint32_t pid = subject_of(&record);

		if (!pid || map_get_number(pids, pid) || map_get_number(&gone, pid))
			continue;

		bool is_gone = record.type == PERF_RECORD_EXIT &&
			       !map_get(&flight->model->processes, pid) && kill((int)pid, 0) != 0 &&
			       errno == ESRCH;

		map_put_number(is_gone ? &gone : pids, pid, 1);
	}
	map_free(&gone);
}

static bool concerns(const struct record *record, const struct map *pids)
{
	return !subject_of(record) || map_get_number(pids, subject_of(record));
}

void flight_tidy(struct flight *flight, struct buffer *out)
{
	struct timeline *log = &flight->log;
	struct map needed = {0};

	if (log->bytes.size < flight->tidy_size)
		return;
	timeline_sort(log);
	fold_before(flight, survey_rings(flight, &needed), out);
	add_living(flight, &needed);
	add_ancestors(flight, &needed);
	vector_for_each(moment, &log->moments) {
		struct record record = timeline_record(log, moment);

		moment->discarded = !concerns(&record, &needed);
	}
	timeline_compact(log);
	map_free(&needed);
	if (log->bytes.size > flight->limit / 2) {
		flight->horizon = log->moments.items[log->moments.count / 2].time + 1;
		fold_before(flight, flight->horizon, out);
	}
	flight->tidy_size = max_u64(2 * log->bytes.size, FIRST_TIDY_SIZE);
}

void flight_add(struct flight *flight, const struct record *record)
{
	if (record_time(record) >= flight->horizon)
		timeline_add(&flight->snapshot, record);
	else
		flight->given_up += record->type == PERF_RECORD_SAMPLE;
}

static void put_model(const struct flight *flight, const struct map *pids, struct buffer *out)
{
	const struct event *first = flight->header->events.items[0];

	map_for_each(slot, pids) {
		const struct process *process = map_get(&flight->model->processes, slot->key);
		const struct thread *leader = map_get(&flight->model->threads, slot->key);

		if (!process || process->pid <= 0)
			continue;
		/* An exec makes a reader forget what an earlier snapshot said of this pid. */
		if (leader)
			build_comm(out, first,
				   &(struct comm_record){.pid = process->pid,
							 .tid = process->pid,
							 .exec = true,
							 .name = leader->comm});
		address_space_describe(&process->space, process->pid, first, out);
	}
	map_for_each(slot, &flight->model->threads) {
		const struct thread *thread = map_slot_pointer(slot);

		if (thread->named && thread->tid != thread->pid &&
		    map_get_number(pids, (uint32_t)thread->pid))
			build_comm(out, first,
				   &(struct comm_record){.pid = thread->pid,
							 .tid = thread->tid,
							 .name = thread->comm});
	}
}

/* Appends the log from `*next` up to `time`, and folds it. */
static void put_log(struct flight *flight, size_t *next, uint64_t time, const struct map *pids,
		    struct buffer *out)
{
	struct timeline *log = &flight->log;

	for (; *next < log->moments.count && log->moments.items[*next].time <= time; ++*next) {
		struct record record = timeline_record(log, &log->moments.items[*next]);

		if (concerns(&record, pids))
			buffer_put_span(out, record_bytes(&record));
		if (is_modelled(&record))
			machine_apply(flight->model, &record);
		log->moments.items[*next].discarded = true;
	}
}

void flight_snapshot(struct flight *flight, bool last, struct buffer *out)
{
	struct timeline *snapshot = &flight->snapshot;
	struct map pids = {0};
	size_t next = 0;

	if (flight->given_up)
		diag_warn("the snapshot leaves out its %llu oldest samples, whose tasks and "
			  "mappings no longer fit in --buffer",
			  (unsigned long long)flight->given_up);
	flight->given_up = 0;
	timeline_sort(snapshot);
	timeline_sort(&flight->log);
	if (snapshot->moments.count)
		fold_before(flight, snapshot->moments.items[0].time, out);
	vector_for_each(moment, &snapshot->moments) {
		struct record record = timeline_record(snapshot, moment);

		note_process(&pids, &record);
	}
	add_ancestors(flight, &pids);
	put_model(flight, &pids, out);
	vector_for_each(moment, &snapshot->moments) {
		struct record record = timeline_record(snapshot, moment);

		put_log(flight, &next, moment->time, &pids, out);
		buffer_put_span(out, record_bytes(&record));
	}
	if (last)
		put_log(flight, &next, UINT64_MAX, &pids, out);
	timeline_compact(&flight->log);
	timeline_free(snapshot);
	map_free(&pids);
}
