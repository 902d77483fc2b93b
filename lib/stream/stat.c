#include "stream/stat.h"

#include "stream/sideband.h"

#define ANY_CPU 0xffff
#define MOST_CPUS 65536
#define THREAD_NAME_SIZE 16

enum cpu_map_form {
	CPU_LIST,
	CPU_MASK,
	CPU_RANGE
};

struct counter {
	struct stat_reading latest, reported; /* running totals: now, and as of the last round */
	uint64_t key;
	bool fresh;
};

static void parse_cpu_mask(struct stat_rounds *counts, struct cursor *body)
{
	uint16_t word_count = cursor_u16(body), word_bits = 8 * cursor_u16(body);

	if (word_bits == 64)
		cursor_skip(body, sizeof(uint32_t));
	else if (word_bits != 32)
		return;
	for (int32_t first = 0; word_count-- && first < MOST_CPUS; first += word_bits) {
		uint64_t word = word_bits == 64 ? cursor_u64(body) : cursor_u32(body);

		for (; word; word &= word - 1)
			vector_push(&counts->cpus, first + __builtin_ctzll(word));
	}
}

static void parse_cpu_map(struct stat_rounds *counts, struct cursor body)
{
	uint16_t form = cursor_u16(&body);

	counts->cpus.count = 0;
	if (form == CPU_MASK) {
		parse_cpu_mask(counts, &body);
	} else if (form == CPU_LIST) {
		for (uint16_t count = cursor_u16(&body); count && !body.failed; count--) {
			uint16_t cpu = cursor_u16(&body);

			vector_push(&counts->cpus, cpu == ANY_CPU ? -1 : cpu);
		}
	} else if (form == CPU_RANGE) {
		if (cursor_u8(&body))
			vector_push(&counts->cpus, -1);
		cursor_skip(&body, 1);
		for (int32_t cpu = cursor_u16(&body), last = cursor_u16(&body); cpu <= last; cpu++)
			vector_push(&counts->cpus, cpu);
	}
}

static void parse_thread_map(struct stat_rounds *counts, struct cursor body)
{
	counts->threads.count = 0;
	for (uint64_t count = cursor_u64(&body); count && !body.failed; count--) {
		vector_push(&counts->threads, (int32_t)cursor_u64(&body));
		cursor_skip(&body, THREAD_NAME_SIZE);
	}
}

/* Since Linux 5.17 perf writes the CPU's number here; before, its position in the map. */
static int32_t cpu_of(const struct stat_rounds *counts, uint32_t field)
{
	if (field < counts->cpus.count && counts->cpus.items[field] == (int32_t)field)
		return (int32_t)field;
	vector_for_each(cpu, &counts->cpus) {
		if (*cpu == (int32_t)field)
			return *cpu;
	}
	return field < counts->cpus.count ? counts->cpus.items[field] : -1;
}

static void apply_stat(struct stat_rounds *counts, const struct stream_header *header,
		       const struct record *record)
{
	struct stat_record stat;
	const struct event *event =
		stat_parse(record, &stat) ? header_event_by_id(header, stat.id) : NULL;

	if (!event)
		return;

	/* Sorts as a round does. */
	uint64_t key = (uint64_t)event->index << 48 | (uint64_t)stat.thread_index << 16 |
		       (uint16_t)stat.cpu_index;
	struct counter *counter = map_get(&counts->totals, key);

	if (!counter) {
		counter = memory_new(struct counter);
		counter->key = key;
		map_put(&counts->totals, key, counter);
	}
	if (!counter->fresh)
		vector_push(&counts->fresh, counter);
	counter->fresh = true;
	counter->latest = (struct stat_reading){event,
						cpu_of(counts, stat.cpu_index),
						stat.thread_index < counts->threads.count
							? counts->threads.items[stat.thread_index]
							: -1,
						stat.value,
						stat.time_enabled,
						stat.time_running,
						stat.value,
						stat.time_enabled,
						stat.time_running};
}

static int compare_counters(const void *left, const void *right)
{
	uint64_t a = (*(struct counter *const *)left)->key,
		 b = (*(struct counter *const *)right)->key;

	return (a > b) - (a < b);
}

static void close_round(struct stat_rounds *counts, struct cursor body)
{
	counts->final = cursor_u64(&body) == 1;
	counts->time = cursor_u64(&body);
	counts->round.count = 0;
	vector_sort(&counts->fresh, compare_counters);
	vector_for_each(entry, &counts->fresh) {
		struct counter *counter = *entry;
		struct stat_reading added = counter->latest;

		added.value -= counter->reported.value;
		added.time_enabled -= counter->reported.time_enabled;
		added.time_running -= counter->reported.time_running;
		vector_push(&counts->round, added);
		counter->reported = counter->latest;
		counter->fresh = false;
	}
	counts->fresh.count = 0;
}

bool stat_rounds_apply(struct stat_rounds *counts, const struct stream_header *header,
		       const struct record *record)
{
	if (record->type == RECORD_CPU_MAP)
		parse_cpu_map(counts, record_body(record));
	else if (record->type == RECORD_THREAD_MAP)
		parse_thread_map(counts, record_body(record));
	else if (record->type == RECORD_STAT)
		apply_stat(counts, header, record);
	else if (record->type == RECORD_STAT_ROUND)
		close_round(counts, record_body(record));
	return record->type == RECORD_STAT_ROUND;
}

void stat_rounds_free(struct stat_rounds *counts)
{
	vector_free(&counts->round);
	vector_free(&counts->cpus);
	vector_free(&counts->threads);
	vector_free(&counts->fresh);
	map_free_with_values(&counts->totals);
}

uint64_t stat_reading_scaled(const struct stat_reading *count)
{
	if (!count->time_running || count->time_running >= count->time_enabled)
		return count->value;

	double scaled =
		(double)count->value * (double)count->time_enabled / (double)count->time_running;

	return scaled < 0x1p64 ? (uint64_t)scaled : UINT64_MAX;
}
