#include "record/stat.h"

#include "base/diag.h"
#include "stream/encode.h"

#define THREAD_NAME_SIZE 16
#define MAX_LISTED_THREADS ((RECORD_MAX_SIZE - 16) / (8 + THREAD_NAME_SIZE))

enum stat_term {
	TERM_AGGREGATION,
	TERM_INTERVAL,
	TERM_SCALE,
	TERM_COUNT
};

#define AGGREGATE_ALL 1

/* More threads than a THREAD_MAP holds are added up, under the first one's id. */
static size_t listed_threads(const struct counters *counters)
{
	return counters->tids.count > MAX_LISTED_THREADS ? 1 : counters->tids.count;
}

static void put_thread_map(const struct counters *counters, struct buffer *out)
{
	size_t start = build_begin(out, RECORD_THREAD_MAP, 0);
	struct buffer text = {0};

	buffer_put_u64(out, listed_threads(counters));
	for (size_t i = 0; i < listed_threads(counters); i++) {
		int tid = counters->tids.items[i];
		size_t length = fs_read(&text, "/proc/%d/comm", tid)
					? min_u64(text.size, THREAD_NAME_SIZE - 1)
					: 0;

		buffer_put_u64(out, (uint64_t)(int64_t)tid);
		buffer_put(out, text.data, length);
		buffer_fill(out, 0, THREAD_NAME_SIZE - length);
	}
	build_end(out, start);
	buffer_free(&text);
}

void stat_write_config(const struct record_plan *plan, const struct counters *counters,
		       uint64_t interval, struct buffer *out)
{
	const uint64_t terms[TERM_COUNT] = {[TERM_AGGREGATION] = AGGREGATE_ALL,
					    [TERM_INTERVAL] = interval / NS_PER_MS,
					    [TERM_SCALE] = 1};

	put_thread_map(counters, out);

	size_t start = build_begin(out, RECORD_CPU_MAP, 0);

	buffer_put_u16(out, 0); /* the form: a list */
	buffer_put_u16(out, (uint16_t)plan->cpus.count);
	vector_for_each(cpu, &plan->cpus)
		buffer_put_u16(out, (uint16_t)*cpu);
	build_end(out, start);

	start = build_begin(out, RECORD_STAT_CONFIG, 0);
	buffer_put_u64(out, TERM_COUNT);
	for (size_t term = 0; term < TERM_COUNT; term++) {
		buffer_put_u64(out, term);
		buffer_put_u64(out, terms[term]);
	}
	build_end(out, start);
}

static void put_stat(const struct stat_record *stat, struct buffer *out)
{
	size_t start = build_begin(out, RECORD_STAT, 0);

	buffer_put_u64(out, stat->id);
	buffer_put_u32(out, stat->cpu_index);
	buffer_put_u32(out, stat->thread_index);
	buffer_put_u64(out, stat->value);
	buffer_put_u64(out, stat->time_enabled);
	buffer_put_u64(out, stat->time_running);
	build_end(out, start);
}

void stat_write_round(const struct record_plan *plan, const struct counters *counters,
		      bool folds_ids, bool final, uint64_t elapsed, struct buffer *out)
{
	size_t thread_count = listed_threads(counters), cpu_count = plan->cpus.count;
	size_t count = plan->events.count * thread_count * cpu_count;
	struct stat_record *stats = memory_zeroed(count, sizeof(*stats));

	vector_for_each(counter, &counters->all) {
		size_t planned = (size_t)(counter->planned - plan->events.items);
		uint32_t cpu = (uint32_t)number_set_find(&plan->cpus, counter->cpu);
		uint32_t thread = thread_count == 1 ? 0
						    : (uint32_t)number_set_find(&counters->tids,
										counter->tid);
		struct stat_record *stat =
			&stats[(planned * thread_count + thread) * cpu_count + cpu];
		struct counter_reading reading;

		if (!counter_read(counter, &reading)) {
			diag_repeated("%s could not be read, so its count is incomplete",
				      planned_evsel(counter->planned)->name);
			continue;
		}
		if (!stat->id)
			stat->id = folds_ids ? counter->planned->event->ids.items[0] : counter->id;
		/* Since Linux 5.17, perf takes this field for the CPU's number. */
		stat->cpu_index = (uint32_t)counter->cpu;
		stat->thread_index = thread;
		stat->value += reading.value - counter->baseline.value;
		stat->time_enabled += reading.time_enabled - counter->baseline.time_enabled;
		stat->time_running += reading.time_running - counter->baseline.time_running;
	}
	for (size_t i = 0; i < count; i++) {
		if (stats[i].id)
			put_stat(&stats[i], out);
	}
	free(stats);

	size_t start = build_begin(out, RECORD_STAT_ROUND, 0);

	buffer_put_u64(out, final);
	buffer_put_u64(out, elapsed);
	build_end(out, start);
}
