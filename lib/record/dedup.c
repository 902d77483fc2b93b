#include "record/dedup.h"

#include "base/map.h"
#include "stream/sample.h"
#include "stream/sideband.h"

#define GENERATION_SIZE 65536

struct twins {
	struct map slots; /* by counter id: a number from 1 up for its source and CPU */
	uint64_t slot_count;
	/* The chosen id by thread and slot. What goes unused for a generation is forgotten. */
	struct map chosen, older;
};

struct twins *twins_create(const struct counters *counters)
{
	struct twins *twins = memory_new(struct twins);
	struct map numbers = {0};

	vector_for_each(counter, &counters->all) {
		uint64_t source = (uintptr_t)counter->source / sizeof(struct source);
		uint64_t key = source << 16 ^ (uint16_t)counter->cpu;

		if (!map_get_number(&numbers, key))
			map_put_number(&numbers, key, ++twins->slot_count);
		map_put_number(&twins->slots, counter->id, map_get_number(&numbers, key));
	}
	map_free(&numbers);
	return twins;
}

void twins_destroy(struct twins *twins)
{
	if (!twins)
		return;
	map_free(&twins->slots);
	map_free(&twins->chosen);
	map_free(&twins->older);
	free(twins);
}

static uint64_t key_of(int32_t tid, uint64_t slot)
{
	return (uint64_t)(uint32_t)tid << 32 | slot;
}

static uint64_t choose(struct twins *twins, uint64_t key, uint64_t id)
{
	uint64_t chosen = map_get_number(&twins->chosen, key);

	if (chosen)
		return chosen;
	chosen = map_get_number(&twins->older, key);
	if (twins->chosen.count >= GENERATION_SIZE) {
		map_free(&twins->older);
		twins->older = twins->chosen;
		twins->chosen = (struct map){0};
	}
	map_put_number(&twins->chosen, key, chosen ? chosen : id);
	return chosen ? chosen : id;
}

bool twins_is_copy(struct twins *twins, const struct record *record)
{
	struct sample sample;
	struct task_record task;

	if (record->type == PERF_RECORD_LOST)
		return false;
	if (record->type != PERF_RECORD_SAMPLE)
		trailer_parse(record, &sample);
	else if (!sample_parse(record, &sample))
		return false;

	uint64_t slot = map_get_number(&twins->slots, sample.id);

	if (slot && sample.tid > 0 &&
	    choose(twins, key_of(sample.tid, slot), sample.id) != sample.id)
		return true;
	/* The new thread may reuse the id of one that had other counters. */
	if (record->type == PERF_RECORD_FORK && task_parse(record, &task)) {
		for (slot = 1; slot <= twins->slot_count; slot++) {
			map_remove(&twins->chosen, key_of(task.tid, slot));
			map_remove(&twins->older, key_of(task.tid, slot));
		}
	}
	return false;
}
