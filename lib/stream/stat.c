#include "stream/stat.h"

struct stat_total {
	struct stat_reading latest, reported; /* running totals: now, and as of the last round */
	uint64_t key;
	bool fresh;
};

/* Since Linux 5.17 perf writes the CPU's number here; before, its position in the map. */
static int32_t cpu_of(const struct cpu_map *map, uint32_t field)
{
	if (field < map->cpus.count && map->cpus.items[field] == (int32_t)field)
		return (int32_t)field;
	vector_for_each(cpu, &map->cpus) {
		if (*cpu == (int32_t)field)
			return *cpu;
	}
	return field < map->cpus.count ? map->cpus.items[field] : -1;
}

static void apply_stat(struct stat_rounds *rounds, const struct stream_header *header,
		       const struct record *record)
{
	struct stat_record stat;
	const struct event *event =
		stat_parse(record, &stat) ? header_event_by_id(header, stat.id) : NULL;

	if (!event)
		return;

	/* Keys sort by event, then thread, then CPU. */
	uint64_t key = (uint64_t)event->index << 48 | (uint64_t)stat.thread_index << 16 |
		       (uint16_t)stat.cpu_index;
	struct stat_total *total = map_get(&rounds->totals, key);

	if (!total) {
		total = memory_new(struct stat_total);
		total->key = key;
		map_put(&rounds->totals, key, total);
	}
	if (!total->fresh)
		vector_push(&rounds->fresh, total);
	total->fresh = true;
	total->latest = (struct stat_reading){.event = event, .tid = -1};
	total->latest.cpu = cpu_of(&rounds->cpu_map, stat.cpu_index);
	if (stat.thread_index < rounds->threads.count)
		total->latest.tid = rounds->threads.items[stat.thread_index].tid;
	total->latest.value = total->latest.total_value = stat.value;
	total->latest.time_enabled = total->latest.total_enabled = stat.time_enabled;
	total->latest.time_running = total->latest.total_running = stat.time_running;
}

static int compare_totals(const void *left, const void *right)
{
	uint64_t a = (*(struct stat_total *const *)left)->key,
		 b = (*(struct stat_total *const *)right)->key;

	return (a > b) - (a < b);
}

static void close_round(struct stat_rounds *rounds, struct cursor body)
{
	rounds->final = cursor_u64(&body) == 1;
	rounds->time = cursor_u64(&body);
	rounds->round.count = 0;
	vector_sort(&rounds->fresh, compare_totals);
	vector_for_each(entry, &rounds->fresh) {
		struct stat_total *total = *entry;
		struct stat_reading added = total->latest;

		added.value -= total->reported.value;
		added.time_enabled -= total->reported.time_enabled;
		added.time_running -= total->reported.time_running;
		vector_push(&rounds->round, added);
		total->reported = total->latest;
		total->fresh = false;
	}
	rounds->fresh.count = 0;
}

bool stat_rounds_apply(struct stat_rounds *rounds, const struct stream_header *header,
		       const struct record *record)
{
	if (record->type == RECORD_CPU_MAP)
		cpu_map_parse(record_body(record), &rounds->cpu_map);
	else if (record->type == RECORD_THREAD_MAP)
		thread_map_parse(record_body(record), &rounds->threads);
	else if (record->type == RECORD_STAT)
		apply_stat(rounds, header, record);
	else if (record->type == RECORD_STAT_ROUND)
		close_round(rounds, record_body(record));
	return record->type == RECORD_STAT_ROUND;
}

void stat_rounds_free(struct stat_rounds *rounds)
{
	vector_free(&rounds->round);
	vector_free(&rounds->cpu_map.cpus);
	vector_free(&rounds->threads);
	vector_free(&rounds->fresh);
	map_free_with_values(&rounds->totals);
}

uint64_t stat_reading_scaled(const struct stat_reading *reading)
{
	if (!reading->time_running || reading->time_running >= reading->time_enabled)
		return reading->value;

	double scaled = (double)reading->value * (double)reading->time_enabled /
			(double)reading->time_running;

	return scaled < 0x1p64 ? (uint64_t)scaled : UINT64_MAX;
}
