#include "record/stat.h"

#include "base/diag.h"
#include "stream/encode.h"

enum stat_term {
	TERM_AGGREGATION,
	TERM_INTERVAL,
	TERM_SCALE,
	TERM_COUNT
};

#define AGGREGATE_ALL 1

/* If the threads do not fit in a THREAD_MAP, their counts are summed under the first tid. */
static size_t listed_threads(const struct counters *counters)
{
	return counters->tids.count > THREAD_MAP_MAX_COUNT ? 1 : counters->tids.count;
}

void stat_write_config(const struct record_plan *plan, const struct counters *counters,
		       uint64_t interval, struct buffer *out)
{
	const uint64_t terms[TERM_COUNT] = {[TERM_AGGREGATION] = AGGREGATE_ALL,
					    [TERM_INTERVAL] = interval / NS_PER_MS,
					    [TERM_SCALE] = 1};
	size_t count = listed_threads(counters);
	struct thread_map_entry *threads = memory_zeroed(count, sizeof(*threads));
	struct buffer text = {0};

	for (size_t i = 0; i < count; i++) {
		threads[i].tid = counters->tids.items[i];
		if (fs_read(&text, "/proc/%d/comm", threads[i].tid))
			memcpy(threads[i].name, text.data,
			       min_u64(text.size, THREAD_NAME_SIZE - 1));
	}
	encode_thread_map(out, threads, count);
	encode_cpu_map(out, plan->cpus.items, plan->cpus.count);
	buffer_free(&text);
	free(threads);

	size_t start = encode_begin(out, RECORD_STAT_CONFIG, 0);

	buffer_put_u64(out, TERM_COUNT);
	for (size_t term = 0; term < TERM_COUNT; term++) {
		buffer_put_u64(out, term);
		buffer_put_u64(out, terms[term]);
	}
	encode_end(out, start);
}

void stat_write_round(const struct record_plan *plan, const struct counters *counters,
		      bool folds_ids, bool final, uint64_t elapsed, struct buffer *out)
{
	size_t thread_count = listed_threads(counters), cpu_count = plan->cpus.count;
	size_t count = plan->events.count * thread_count * cpu_count;
	struct stat_record *stats = memory_zeroed(count, sizeof(*stats));

	vector_for_each(counter, &counters->all) {
		size_t event = (size_t)(counter->planned - plan->events.items);
		uint32_t cpu = (uint32_t)number_set_find(&plan->cpus, counter->cpu);
		uint32_t thread = thread_count == 1 ? 0
						    : (uint32_t)number_set_find(&counters->tids,
										counter->tid);
		struct stat_record *stat =
			&stats[(event * thread_count + thread) * cpu_count + cpu];
		struct counter_reading reading;

		if (!counter_read(counter, &reading)) {
			diag_repeated("%s could not be read, so its count is incomplete",
				      planned_evsel(counter->planned)->name);
			continue;
		}
		if (!stat->id)
			stat->id = folds_ids ? counter->planned->event->ids.items[0] : counter->id;
		/* Since 5.17, perf reads this field as a CPU number and not as an index. */
		stat->cpu_index = (uint32_t)counter->cpu;
		stat->thread_index = thread;
		stat->value += reading.value - counter->baseline.value;
		stat->time_enabled += reading.time_enabled - counter->baseline.time_enabled;
		stat->time_running += reading.time_running - counter->baseline.time_running;
	}
	for (size_t i = 0; i < count; i++) {
		if (stats[i].id)
			encode_stat(out, &stats[i]);
	}
	free(stats);

	size_t start = encode_begin(out, RECORD_STAT_ROUND, 0);

	buffer_put_u64(out, final);
	buffer_put_u64(out, elapsed);
	encode_end(out, start);
}
